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

/// Throws if either is int32, which only arithmetic takes.
void refuse_int32(const View& input, const View& output);

/// Numbers for the view's axes, moved to the order n, h, w, c.
Dims to_nhwc(const View& view, const Dims& dims, int64_t absent);

/// The parameter's shape, such that it broadcasts against the view as in numpy.
Shape lay_against(const Parameter& parameter, const View& view);

/// The exact values, if all are whole and fit.
std::optional<std::vector<int32_t>> whole_numbers(const Parameter& parameter);

/// Throws unless the parameter has as many values as its shape says.
void check_count(const Parameter& parameter, std::string_view name);

/// Throws unless it has, and all are finite.
void check_values(const Parameter& parameter, std::string_view name);

Supplied broadcast(const Parameter& parameter, const View& against, std::string_view name);

void check_not_negative(double value, std::string_view name);

AxisSet to_set(const std::vector<size_t>& axes);

/// The shape with 1 for each of the axes.
Shape reduce_shape(Shape shape, AxisSet axes);

/// Throws, naming the feature, unless the view has h and w axes.
Rect frame_of(const View& view, std::string_view feature);

/// Work on pictures takes memory for each channel, and some rows as floats. Throws, naming the
/// feature, past the limits that keep that small.
void check_channels(int64_t channels, std::string_view feature);
void check_picture_size(const View& view, std::string_view feature);

/// The part of the frame that a region of interest covers. Throws if there is none.
Rect clip(const std::optional<Rect>& roi, const Rect& frame);

/// The planes of a source with h and w axes, as they are.
Image to_image(const Source& source, const View& whole);

/// Makes a part of the source (all of it, without an area) the input of the job, unresized.
void set_input(MomentsJob& job, const Source& source, const View& whole,
               const std::optional<Rect>& area = {});

}  // namespace keel
