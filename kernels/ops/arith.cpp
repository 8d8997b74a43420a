#include "keel/arith.hpp"

#include <cstring>

#include "keel/message.hpp"
#include "ops/arith_formula.hpp"
#include "ops/describe.hpp"

namespace keel {
namespace {

View whole_of(const Source& source) {
  if (source.yuv) fail("arithmetic takes no YUV; convert it with keelnormalize first");
  return source.whole();
}

/// The size or the stride that a view has on each axis of the result; `absent` where it has none.
Shape on_axes_of(const View& result, const View& view, const Shape& values, int64_t absent) {
  Shape placed(result.shape.size(), absent);
  const bool by_letter = !result.layout.empty() && !view.layout.empty();
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (view.shape[axis] == 1) continue;
    const size_t place = by_letter ? result.layout.find(view.layout[axis])
                                   : axis + result.shape.size() - view.shape.size();
    if (place >= placed.size()) {
      fail("layout ", result.layout, " lacks axis ", view.layout[axis], " of ", view.layout,
           view.shape, "; name the axes alike, with in-layout and operand-layout");
    }
    placed[place] = values[axis];
  }
  return placed;
}

View broadcast_both(const Arith::Options& options, const View& input, const View& operand) {
  View result = input;
  if (operand.shape.size() > input.shape.size() &&
      (input.layout.empty() || !operand.layout.empty() ||
       !fit_rank(operand.shape, input.shape.size()))) {
    result.shape = operand.shape;
    result.layout = operand.layout;
  }
  const Shape first = on_axes_of(result, input, input.shape, 1);
  const Shape second = on_axes_of(result, operand, operand.shape, 1);
  for (size_t axis = 0; axis < first.size(); ++axis) {
    if (first[axis] != second[axis] && first[axis] != 1 && second[axis] != 1) {
      fail("the input ", input.layout, input.shape, " and the operand ", operand.layout,
           operand.shape, " do not broadcast: sizes must be equal, or one of them 1",
           operand.layout.empty() ? "; to match axes by letter, set operand-layout" : "");
    }
    result.shape[axis] = std::max(first[axis], second[axis]);
  }
  if (compares(options.op)) return {Type::uint8, result.shape, result.layout};
  return result;
}

View view_of(const Arith::Constant& constant, const View& input) {
  const Parameter& values = constant.values;
  check_count(values, "operand");
  if (constant.layout.empty()) return {.shape = lay_against(values, input)};
  check_layout(constant.layout);
  const auto shape = fit_rank(values.shape, constant.layout.size());
  if (!shape)
    fail("operand-layout ", constant.layout, " has too few letters for ", values.shape,
         "; give one for each axis");
  return {.shape = *shape, .layout = constant.layout};
}

/// Stores a constant in the input's type if that holds it, since fewer bytes are faster.
std::vector<std::byte> store(const Arith::Constant& constant, const View& input,
                             bool needs_integers, View& view) {
  check({Type::int32, {1}, "", constant.quantization}, "the operand");
  const auto [scale, zero_point] = constant.quantization;
  const auto [lowest, highest] = range_of(input.type);
  const auto fits = [low = lowest, high = highest](int value) {
    return value >= low && value <= high;
  };
  const auto whole = whole_numbers(constant.values);
  std::vector<std::byte> bytes;
  const auto pack = [&]<class T>(T, const auto& values, const auto& convert) {
    bytes.resize(values.size() * sizeof(T));
    for (size_t index = 0; index < values.size(); ++index) {
      const auto value = static_cast<T>(convert(values[index]));
      std::memcpy(&bytes[index * sizeof(T)], &value, sizeof(T));
    }
  };
  if (is_integer(input.type) && whole && fits(zero_point) && std::ranges::all_of(*whole, fits)) {
    view.type = input.type;
    view.quantization = constant.quantization;
    if (size_of(view.type) == 1) pack(uint8_t{}, *whole, std::identity{});
    if (size_of(view.type) == 2) pack(uint16_t{}, *whole, std::identity{});
    if (size_of(view.type) == 4) pack(int32_t{}, *whole, std::identity{});
  } else if (needs_integers && is_integer(input.type)) {
    fail("with int32 or overflow=wrap, operand must hold whole numbers of the input's type, ",
         name(input.type), ": from ", lowest, " to ", highest);
  } else {
    pack(float{}, constant.values.values,
         [zero = zero_point, step = scale](double value) { return (value - zero) * step; });
  }
  return bytes;
}

/// A source on the axes of the result. Of several planes, it is the one that has the channel.
ArithJob::Argument to_argument(const Source& source, const View& result, int64_t channel) {
  size_t plane = 0;
  const View whole = source.whole();
  for (; plane + 1 < source.planes.size() && channel >= source.planes[plane].shape[3]; ++plane) {
    channel -= source.planes[plane].shape[3];
  }
  View view = source.planes[plane];
  view.quantization = whole.quantization;
  ArithJob::Argument argument{to_operand(view), plane, source.swap_bytes};
  argument.view.strides = to_dims(on_axes_of(result, view, strides_of(view), 0), 0);
  if (channel > 0) argument.view.offset += channel * argument.view.strides[channel_axis(result)];
  return argument;
}

ArithJob describe(const Arith::Options& options, const Source& input, const Source& operand,
                  const View& output, double largest_operand) {
  const View result = Arith::result(options, input, operand);
  const Operand written = match_output(result, output);
  ArithJob job;
  // Planes lie anywhere in memory, so each channel is a part of its own.
  const size_t c = channel_axis(result);
  const bool planar = input.planes.size() > 1 || operand.planes.size() > 1;
  if (planar && !find_axis(result, 'c') && !result.layout.empty()) {
    fail("an image in planes needs a c axis, but the result is ", result.layout, result.shape);
  }
  for (int64_t channel = 0; channel < (planar ? result.shape[c] : 1); ++channel) {
    ArithJob::Part& part = job.parts.emplace_back(
        ArithJob::Part{to_dims(result.shape, 1),
                       {to_argument(input, result, channel), to_argument(operand, result, channel)},
                       written});
    if (planar) part.shape[c] = 1;
    part.output.offset += channel * written.strides[c];
  }
  const auto& [first, second] = job.parts.front().arguments;
  job.formula = choose_formula(options, first.view, second.view, written,
                               std::min(largest_operand, largest_real(second.view)));
  return job;
}

}  // namespace

View Arith::result(const Options& options, const Source& input, const Source& operand) {
  return broadcast_both(options, whole_of(input), whole_of(operand));
}

View Arith::result(const Options& options, const Source& input, const Constant& operand) {
  const View whole = whole_of(input);
  return broadcast_both(options, whole, view_of(operand, whole));
}

void Arith::reshape(const Options& options, const Source& input, const Source& operand,
                    const View& output) {
  engine().clear();
  engine().plan(describe(options, input, operand, output, INFINITY));
}

void Arith::reshape(const Options& options, const Source& input, const Constant& operand,
                    const View& output) {
  engine().clear();
  const View whole = whole_of(input);
  View view = view_of(operand, whole);
  std::vector<std::byte> bytes =
      store(operand, whole, options.overflow == Overflow::wrap || whole.type == Type::int32, view);
  double largest = 0;
  for (const double value : operand.values.values) {
    largest = std::max(largest, std::abs(value - operand.quantization.zero_point));
  }
  ArithJob job = describe(options, input, view, output, largest * operand.quantization.scale);
  job.constant = std::move(bytes);
  engine().plan(std::move(job));
}

}  // namespace keel
