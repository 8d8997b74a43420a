#pragma once

#include "hip/plan.hpp"

namespace keel::hip {

/// An image for device code. Each run gives it its memory, with point_at.
ImageView to_image_view(const Image& image);
void point_at(ImageView& view, const Image& image, const Planes& memory);

/// What the planes hold of an area, for each index of the other axes of `sizes`.
void add_footprints(const Image& image, const Rect& area, Dims sizes,
                    std::vector<Footprint>& inputs);

/// Plans the float32 planes of a job's image, and sets `strides` to their byte strides.
SampleLaunch plan_samples(const MomentsJob& job, Resources& resources, Dims& strides);

}  // namespace keel::hip
