#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "keel/error.hpp"

namespace keel {

inline constexpr int kMaxRank = 6;
inline constexpr int64_t kMaxBytes = int64_t{1} << 31;

/// Only Arith takes int32.
enum class Type { uint8, int8, uint16, int16, float16, bfloat16, float32, int32 };

inline constexpr std::array kTypeNames = {"uint8",   "int8",     "uint16",  "int16",
                                          "float16", "bfloat16", "float32", "int32"};

constexpr const char* name(Type type) { return kTypeNames[static_cast<size_t>(type)]; }
constexpr bool is_integer(Type type) { return type <= Type::int16 || type == Type::int32; }
constexpr int64_t size_of(Type type) {
  if (type >= Type::float32) return 4;
  return type <= Type::int8 ? 1 : 2;
}

/// Sizes, outermost first, as in numpy.
using Shape = std::vector<int64_t>;

/// A stored integer q means the real value (q - zero_point) * scale.
struct Quantization {
  double scale = 1;
  int zero_point = 0;

  bool operator==(const Quantization&) const = default;
};

/// How a tensor lies in memory. The memory itself is given to each run, at any alignment.
///
/// Keel stays between a view's first and last byte. It may read the gaps between neighbouring
/// pixels, and writes the spare byte of a four-byte output pixel back as it was.
struct View {
  Type type = Type::float32;
  Shape shape{};
  /// One letter for each axis, such as "nhwc"; empty if the axes have no names.
  std::string layout{};
  Quantization quantization{};
  /// Signed byte steps; empty for a dense tensor.
  Shape strides{};
  /// Bytes from the pointer that a run gets to the element at index 0.
  int64_t offset = 0;
  /// Significant bits of uint16 values, such as 12; 0 for all of them.
  int bits = 0;

  bool operator==(const View&) const = default;
};

KEEL_API Type parse_type(std::string_view text);

/// The size of a dense tensor. Throws if the shape is invalid or past kMaxBytes.
KEEL_API int64_t dense_bytes(Type type, const Shape& shape);

/// The range that a view of integers stores.
KEEL_API int lowest_value(const View& view);
KEEL_API int highest_value(const View& view);

/// The view's strides, spelled out if it is dense.
KEEL_API Shape strides_of(const View& view);

/// Throws unless the view is one that an operation can take. `role` opens the message.
KEEL_API void check(const View& view, std::string_view role);

/// Throws unless the layout is 1 to 6 different lower-case letters.
KEEL_API void check_layout(std::string_view layout);

/// The shape with leading 1s added or dropped to reach the rank, if that is possible.
KEEL_API std::optional<Shape> fit_rank(Shape shape, size_t rank);

/// The index of the axis with this letter.
KEEL_API std::optional<size_t> find_axis(const View& view, char letter);

/// The size of the axis with this letter; 1 if there is none.
KEEL_API int64_t size_on(const View& view, char letter);

/// Reads "hw", "2,3", "-1" or "all" as ascending axis indices.
KEEL_API std::vector<size_t> parse_axes(std::string_view text, const View& view);

/// The axes that `text` names or, without it, all but n and c.
KEEL_API std::vector<size_t> reduced_axes(const std::optional<std::string>& text, const View& view);

}  // namespace keel
