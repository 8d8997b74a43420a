#include "keel/view.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/limits.hpp"
#include "keel/message.hpp"
#include "keel/parameter.hpp"

namespace keel {
namespace {

bool is_letter(char c) { return c >= 'a' && c <= 'z'; }

void check_quantization(const View& view, std::string_view role) {
  const auto [scale, zero_point] = view.quantization;
  if (!is_integer(view.type)) {
    if (view.quantization == Quantization{}) return;
    fail(role, " has scale ", scale, " and zero point ", zero_point, ", but its type is ",
         name(view.type), "; only integer types are quantized");
  }
  if (!std::isnormal(static_cast<float>(scale)) || scale < 0) {
    fail(role, " has scale ", scale, "; a scale must be positive and within float32's range");
  }
  const auto [lowest, highest] = range_of(view.type);
  if (zero_point < lowest || zero_point > highest) {
    fail(role, " has zero point ", zero_point, "; for ", name(view.type), " it must be ", lowest,
         " to ", highest);
  }
}

void check_strides(const View& view, std::string_view role) {
  if (view.strides.empty()) return;
  if (view.strides.size() != view.shape.size()) {
    fail(role, " has strides ", view.strides, " for shape ", view.shape,
         "; give one for each axis");
  }
  double span = 0;
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    span += std::abs(static_cast<double>(view.strides[axis])) *
            static_cast<double>(view.shape[axis] - 1);
  }
  if (span >= kMaxBytes) {
    fail(role, " with shape ", view.shape, " and strides ", view.strides,
         " spans more than the limit of 2 GiB");
  }
}

std::vector<size_t> all_axes(const View& view) {
  std::vector<size_t> axes(view.shape.size());
  std::ranges::iota(axes, 0);
  return axes;
}

std::vector<size_t> axes_by_letter(std::string_view text, const View& view) {
  if (view.layout.empty()) {
    fail("axes=", text, " names letters, but the input has no layout; set in-layout, or give ",
         "indices such as 2,3");
  }
  std::vector<size_t> axes;
  for (const char letter : text) {
    if (letter == ',' || letter == ' ') continue;
    const auto axis = find_axis(view, letter);
    if (!axis)
      fail("axes=", text, " names '", letter, "', which layout ", view.layout,
           " lacks; use its letters, or indices");
    axes.push_back(*axis);
  }
  return axes;
}

std::vector<size_t> axes_by_index(std::string_view text, const View& view) {
  std::vector<int64_t> indices;
  try {
    indices = parse_integers(text);
  } catch (const Error&) {
    fail("axes='", text, "' names no axes; give letters (hw), indices (2,3) or all");
  }
  const auto rank = std::ssize(view.shape);
  std::vector<size_t> axes;
  for (const int64_t index : indices) {
    if (index < -rank || index >= rank) {
      fail("axes=", text, " names axis ", index, ", but shape ", view.shape, " has axes ", -rank,
           " to ", rank - 1);
    }
    axes.push_back((index + rank) % rank);
  }
  return axes;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  stream << '(';
  for (size_t axis = 0; axis < shape.size(); ++axis)
    stream << (axis > 0 ? ", " : "") << shape[axis];
  return stream << ')';
}

Type parse_type(std::string_view text) {
  const auto* found = std::ranges::find(kTypeNames, text);
  if (found == kTypeNames.end()) {
    fail("type '", text,
         "' is not one of uint8, int8, uint16, int16, float16, bfloat16, float32 and int32");
  }
  return static_cast<Type>(found - kTypeNames.begin());
}

int64_t dense_bytes(Type type, const Shape& shape) {
  if (shape.empty() || shape.size() > kMaxRank) {
    fail("shape ", shape, " has rank ", shape.size(), "; the rank must be 1 to ", kMaxRank);
  }
  int64_t bytes = size_of(type);
  for (const int64_t size : shape) {
    if (size < 1) fail("shape ", shape, " has a size of ", size, "; each must be at least 1");
    if (size > kMaxBytes / bytes) {
      fail("shape ", shape, " of ", name(type),
           " is larger than the limit of 2 GiB; use smaller sizes, a smaller batch or a narrower "
           "type");
    }
    bytes *= size;
  }
  return bytes;
}

int lowest_value(const View& view) { return range_of(view.type).lowest; }

int highest_value(const View& view) { return range_of(view.type, view.bits).highest; }

Shape strides_of(const View& view) {
  if (!view.strides.empty()) return view.strides;
  Shape strides(view.shape.size());
  std::exclusive_scan(view.shape.rbegin(), view.shape.rend(), strides.rbegin(), size_of(view.type),
                      std::multiplies{});
  return strides;
}

void check(const View& view, std::string_view role) {
  dense_bytes(view.type, view.shape);
  if (!view.layout.empty()) {
    check_layout(view.layout);
    if (view.layout.size() != view.shape.size()) {
      fail(role, " has layout ", view.layout, " for shape ", view.shape,
           "; give one letter for each axis");
    }
  }
  check_strides(view, role);
  check_quantization(view, role);
  if (view.bits != 0 && (view.type != Type::uint16 || view.bits < 8 || view.bits > 16)) {
    fail(role, " is ", name(view.type), " with ", view.bits,
         " bits; only uint16 takes a number of bits, from 8 to 16");
  }
}

void check_layout(std::string_view layout) {
  const auto is_unique_letter = [&](char c) {
    return is_letter(c) && std::ranges::count(layout, c) == 1;
  };
  if (layout.empty() || layout.size() > kMaxRank ||
      !std::ranges::all_of(layout, is_unique_letter)) {
    fail("layout '", layout, "' must be 1 to ", kMaxRank,
         " different lower-case letters, such as nchw");
  }
}

std::optional<Shape> fit_rank(Shape shape, size_t rank) {
  while (shape.size() > rank && shape.front() == 1) shape.erase(shape.begin());
  if (shape.size() > rank) return std::nullopt;
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

std::optional<size_t> find_axis(const View& view, char letter) {
  const size_t axis = view.layout.find(letter);
  return axis == std::string::npos ? std::nullopt : std::optional(axis);
}

int64_t size_on(const View& view, char letter) {
  const auto axis = find_axis(view, letter);
  return axis ? view.shape[*axis] : 1;
}

std::vector<size_t> parse_axes(std::string_view text, const View& view) {
  if (text == "all") return all_axes(view);
  std::vector<size_t> axes =
      std::ranges::any_of(text, is_letter) ? axes_by_letter(text, view) : axes_by_index(text, view);
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end()) fail("axes=", text, " names an axis twice");
  return axes;
}

std::vector<size_t> reduced_axes(const std::optional<std::string>& text, const View& view) {
  if (text) return parse_axes(*text, view);
  std::vector<size_t> axes = all_axes(view);
  std::erase_if(axes, [&](size_t axis) {
    return axis == find_axis(view, 'n') || axis == find_axis(view, 'c');
  });
  if (axes.empty()) fail("layout ", view.layout, " has no axis but n and c to reduce; set axes");
  return axes;
}

}  // namespace keel
