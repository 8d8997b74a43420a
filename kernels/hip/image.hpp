#pragma once

#include "hip/plan.hpp"

namespace keel::hip {

/// An image for device code. Each run gives it its memory, with point_at.
ImageView to_image_view(const Image& image);
void point_at(ImageView& view, const Image& image, const Planes& memory);

/// What the planes hold of an area, for each index of the other axes of `sizes`.
void add_footprints(const Image& image, const Rect& area, Dims sizes,
                    std::vector<Footprint>& inputs);

/// Dense planes for the samples of a job's image.
Operand float_planes(const MomentsJob& job);

/// `entries` are the strides of any table. The caller gives the launch that, and its output.
SampleLaunch plan_samples(const MomentsJob& job, Resources& resources, const Operand& output,
                          const Dims& entries);

}  // namespace keel::hip
