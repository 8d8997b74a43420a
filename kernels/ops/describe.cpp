#include "ops/describe.hpp"

#include <algorithm>
#include <cmath>

#include "keel/message.hpp"

namespace keel {

Shape lay_against(const Parameter& parameter, const View& view) {
  Shape shape = parameter.shape;
  if (shape.size() <= 1) shape.resize(view.shape.size() - channel_axis(view), 1);
  if (parameter.shape.size() == 2 && view.layout.ends_with("hwc")) shape.push_back(1);
  return shape;
}

std::optional<std::vector<int32_t>> whole_numbers(const Parameter& parameter) {
  if (parameter.integers.size() == parameter.values.size()) return parameter.integers;
  const auto is_whole = [](double value) {
    return value >= INT32_MIN && value <= INT32_MAX && value == std::floor(value);
  };
  if (!std::ranges::all_of(parameter.values, is_whole)) return std::nullopt;
  return std::vector<int32_t>(parameter.values.begin(), parameter.values.end());
}

void refuse_int32(const View& input, const View& output) {
  if (input.type != Type::int32 && output.type != Type::int32) return;
  fail(input.type == Type::int32 ? "the input" : "the output",
       " is int32, which only keelarith takes; use a type of 8 or 16 bits, or float32");
}

Dims to_nhwc(const View& view, const Dims& dims, int64_t absent) {
  Dims ordered = to_dims({}, absent);
  for (size_t axis = 0; axis < 4; ++axis) {
    if (const auto own = find_axis(view, "nhwc"[axis])) ordered[axis] = dims[*own];
  }
  return ordered;
}

Operand to_operand(const View& view) {
  return {view.type, to_dims(strides_of(view), 0), view.offset, view.quantization, view.bits};
}

Operand match_output(const View& result, const View& output) {
  check(output, "the output");
  const auto refuse = [&] {
    fail("the output is ", output.layout, output.shape, ", but the result is ", result.layout,
         result.shape);
  };
  const Shape strides = strides_of(output);
  const bool by_letter = !result.layout.empty() && !output.layout.empty();
  Operand operand = to_operand(output);
  operand.strides = {};
  AxisSet matched;
  size_t next = 0;
  for (size_t axis = 0; axis < result.shape.size(); ++axis) {
    if (result.shape[axis] == 1) continue;
    while (next < output.shape.size() && output.shape[next] == 1) ++next;
    const size_t other = by_letter ? output.layout.find(result.layout[axis]) : next++;
    if (other >= output.shape.size() || output.shape[other] != result.shape[axis]) refuse();
    if (strides[other] == 0) fail("the output has strides ", strides, "; none may be 0");
    operand.strides[axis] = strides[other];
    matched.set(other);
  }
  if (volume(to_dims(output.shape, 1), ~matched) != 1) refuse();
  return operand;
}

size_t channel_axis(const View& view) {
  return find_axis(view, 'c').value_or(view.shape.size() - 1);
}

void check_count(const Parameter& parameter, std::string_view name) {
  const int64_t count = parameter.shape.empty() ? 1 : dense_bytes(Type::uint8, parameter.shape);
  if (count != std::ssize(parameter.values)) {
    fail(name, " has ", parameter.values.size(), " values for shape ", parameter.shape);
  }
}

void check_values(const Parameter& parameter, std::string_view name) {
  check_count(parameter, name);
  for (const float value : parameter.values) {
    if (!std::isfinite(value)) fail(name, " holds ", value, "; its values must be finite float32");
  }
}

Supplied broadcast(const Parameter& parameter, const View& against, std::string_view name) {
  check_values(parameter, name);
  const std::optional<Shape> shape =
      fit_rank(lay_against(parameter, against), against.shape.size());
  const auto fits = [](int64_t size, int64_t target) { return size == 1 || size == target; };
  if (!shape || !std::ranges::equal(*shape, against.shape, fits)) {
    if (parameter.shape.size() == 1) {
      fail(name, " has ", parameter.values.size(), " values; for ", against.layout, against.shape,
           " it needs 1 or ", against.shape[channel_axis(against)],
           against.layout.empty() ? " (a list runs along the last axis unless in-layout has a c)"
                                  : "");
    }
    fail(name, " has shape ", parameter.shape, ", which does not broadcast to ", against.layout,
         against.shape, "; from the last axis, each size must be the same or 1");
  }
  Supplied supplied{{parameter.values.begin(), parameter.values.end()}};
  int64_t stride = 1;
  for (size_t axis = shape->size(); axis-- > 0;) {
    if ((*shape)[axis] != 1) supplied.strides[axis] = stride;
    stride *= (*shape)[axis];
  }
  return supplied;
}

void check_not_negative(double value, std::string_view name) {
  if (!std::isfinite(value) || value < 0) fail(name, " is ", value, "; it must be 0 or more");
}

AxisSet to_set(const std::vector<size_t>& axes) {
  AxisSet set;
  for (const size_t axis : axes) set.set(axis);
  return set;
}

Shape reduce_shape(Shape shape, AxisSet axes) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (axes[axis]) shape[axis] = 1;
  }
  return shape;
}

Rect frame_of(const View& view, std::string_view feature) {
  const auto h = find_axis(view, 'h');
  const auto w = find_axis(view, 'w');
  if (!h || !w) {
    fail(feature, " needs h and w axes, but the input ", view.shape, " has ",
         view.layout.empty() ? "no layout; set in-layout" : "layout " + view.layout);
  }
  return {0, 0, view.shape[*w], view.shape[*h]};
}

void check_channels(int64_t channels, std::string_view feature) {
  constexpr int64_t kMostChannels = 65536;
  if (channels <= kMostChannels) return;
  fail(feature, " takes at most ", kMostChannels, " channels, not ", channels,
       "; check the layout");
}

void check_picture_size(const View& view, std::string_view feature) {
  constexpr int64_t kLongestLine = 1 << 22;
  check_channels(size_on(view, 'c'), feature);
  if (std::max(size_on(view, 'w') * size_on(view, 'c'), size_on(view, 'h')) <= kLongestLine) return;
  fail(feature, " takes rows and columns of at most ", kLongestLine, " values, not those of ",
       view.layout, view.shape, "; check the layout");
}

Rect clip(const std::optional<Rect>& roi, const Rect& frame) {
  if (!roi) return frame;
  const auto [lowest, highest] = std::minmax({roi->x, roi->y, roi->width, roi->height});
  const bool in_range = lowest >= -2 * kMaxBytes && highest <= 2 * kMaxBytes;
  if (!in_range || intersect(*roi, frame).empty()) {
    fail("the region ", roi->x, ",", roi->y, ",", roi->width, ",", roi->height,
         " (x,y,w,h) must cover part of the ", frame.width, "x", frame.height, " input");
  }
  return intersect(*roi, frame);
}

Image to_image(const Source& source, const View& whole) {
  Image image{.planes = {},
              .yuv = source.yuv,
              .swap_bytes = source.swap_bytes,
              .h = whole.layout.find('h'),
              .w = whole.layout.find('w'),
              .c = find_axis(whole, 'c').value_or(kJobRank - 1),
              .sampled = source.yuv.has_value()};
  for (const View& plane : source.planes) {
    image.planes.push_back({to_operand(plane), size_on(plane, 'c')});
  }
  return image;
}

void set_input(MomentsJob& job, const Source& source, const View& whole,
               const std::optional<Rect>& area) {
  job.input = to_operand(source.planes.front());
  if (source.planes.size() > 1 || source.swap_bytes) {
    const Rect part = area.value_or(frame_of(whole, "swapping bytes"));
    job.image = to_image(source, whole);
    job.image->placements = {{part, {0, 0, part.width, part.height}}};
  } else if (area) {
    job.input.offset += area->y * job.input.strides.at(whole.layout.find('h')) +
                        area->x * job.input.strides.at(whole.layout.find('w'));
  }
}

}  // namespace keel
