#include "elements/tensor_format.hpp"

#include <algorithm>
#include <cstring>

#include "keel/message.hpp"
#include "keel/parameter.hpp"

namespace keel::gst {
namespace {

struct Header {
  uint32_t magic = 0xfeedcced;
  uint32_t version = 0xDE001000;
  uint32_t type = 0;
  std::array<uint32_t, 16> dimensions{};
  uint32_t format = 1;
  uint32_t media = 4;
  std::array<uint32_t, 11> unused{};
};
static_assert(sizeof(Header) == kHeaderBytes);

constexpr std::array<std::string_view, 11> kTypeCodes = {"int32", "uint32", "int16",   "uint16",
                                                         "int8",  "uint8",  "float64", "float32",
                                                         "int64", "uint64", "float16"};

/// NNStreamer fills unused dimensions with 0 or 1.
Shape to_shape(Shape innermost_first) {
  while (innermost_first.size() > 1 && innermost_first.back() == 0) innermost_first.pop_back();
  while (innermost_first.size() > kMaxRank && innermost_first.back() == 1)
    innermost_first.pop_back();
  return {innermost_first.rbegin(), innermost_first.rend()};
}

}  // namespace

Shape parse_dimensions(const std::string& text) {
  if (text.contains(',')) {
    fail("dimensions=", text, " describes several tensors; Keel takes one, such as 224:224:3:1");
  }
  std::string list = text;
  std::ranges::replace(list, ':', ',');
  try {
    return to_shape(parse_integers(list));
  } catch (const Error&) {
    fail("dimensions=", text, " must be sizes between colons, such as 224:224:3:1");
  }
}

std::string format_dimensions(const Shape& shape) {
  std::string text;
  for (size_t axis = shape.size(); axis-- > 0;)
    text += std::to_string(shape[axis]) + (axis > 0 ? ":" : "");
  return text;
}

Owned<GstCaps> static_caps(const View& view) {
  return Owned<GstCaps>(gst_caps_new_simple("other/tensors", "format", G_TYPE_STRING, "static",
                                            "num_tensors", G_TYPE_INT, 1, "dimensions",
                                            G_TYPE_STRING, format_dimensions(view.shape).c_str(),
                                            "types", G_TYPE_STRING, name(view.type), nullptr));
}

std::optional<double> to_number(const GValue* value) {
  if (value == nullptr) return std::nullopt;
  if (G_VALUE_HOLDS_INT(value)) return g_value_get_int(value);
  if (G_VALUE_HOLDS_FLOAT(value)) return g_value_get_float(value);
  if (G_VALUE_HOLDS_DOUBLE(value)) return g_value_get_double(value);
  return std::nullopt;
}

View read_header(std::span<const std::byte, kHeaderBytes> header) {
  constexpr Header kExpected;
  Header found;
  std::memcpy(&found, header.data(), sizeof(found));
  // The low twelve bits are a minor version.
  if (found.magic != kExpected.magic || found.version >> 12 != kExpected.version >> 12) {
    fail("a flexible buffer starts with ", std::hex, found.magic, " ", found.version,
         "; its header must start with ", kExpected.magic, " ", kExpected.version);
  }
  if (found.format > 1) fail("a flexible header has format ", found.format, "; it must be 0 or 1");
  if (found.type >= kTypeCodes.size()) {
    fail("a flexible header has type ", found.type, "; the codes end at ", kTypeCodes.size() - 1);
  }
  return {parse_type(kTypeCodes[found.type]),
          to_shape({found.dimensions.begin(), found.dimensions.end()})};
}

std::string write_header(const View& view) {
  Header written;
  written.type = std::ranges::find(kTypeCodes, name(view.type)) - kTypeCodes.begin();
  std::ranges::reverse_copy(view.shape, written.dimensions.begin());
  return {reinterpret_cast<const char*>(&written), sizeof(written)};
}

}  // namespace keel::gst
