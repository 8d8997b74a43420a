// The steps from views and parameters to a job, which all operations share.
#pragma once

#include <string_view>

#include "core/job.hpp"

namespace keel {

Operand to_operand(const View& view);

/// The output on the axes of `result`, which has the shape that the operation gives.
Operand match_output(const View& result, const View& output);

/// The axis that a list runs along.
size_t channel_axis(const View& view);

/// Throws unless the parameter has as many values as its shape says, all finite.
void check_values(const Parameter& parameter, std::string_view name);

Supplied broadcast(const Parameter& parameter, const View& against, std::string_view name);

void check_not_negative(double value, std::string_view name);

AxisSet to_set(const std::vector<size_t>& axes);

/// The shape with 1 for each of the axes.
Shape reduce_shape(Shape shape, AxisSet axes);

/// Throws, naming the feature, unless the view has h and w axes.
Rect frame_of(const View& view, std::string_view feature);

/// The part of the frame that a region of interest covers. Throws if there is none.
Rect clip(const std::optional<Rect>& roi, const Rect& frame);

/// The planes of a source with h and w axes, as they are.
Image to_image(const Source& source, const View& whole);

/// Makes a part of the source (all of it, without an area) the input of the job, unresized.
void set_input(MomentsJob& job, const Source& source, const View& whole,
               const std::optional<Rect>& area = {});

}  // namespace keel
