// NNStreamer's ways to describe a tensor: in caps, and in the header of a flexible buffer.
#pragma once

#include <span>

#include "elements/owners.hpp"
#include "keel/view.hpp"

namespace keel::gst {

inline constexpr const char* kTensorCaps = "other/tensors; other/tensor";
inline constexpr const char* kNpyCaps = "application/x-npy";
inline constexpr int64_t kHeaderBytes = 128;

/// The names of the fields that differ between other/tensors and the older other/tensor.
struct TensorFields {
  explicit TensorFields(const GstStructure* structure)
      : plural(gst_structure_has_name(structure, "other/tensors") != FALSE) {}

  bool plural;
  const char* dimensions = plural ? "dimensions" : "dimension";
  const char* types = plural ? "types" : "type";
};

/// Reads "224:224:3:1", which is innermost first.
Shape parse_dimensions(const std::string& text);
std::string format_dimensions(const Shape& shape);

/// With the type and the shape, and any frame rate.
Owned<GstCaps> static_caps(const View& view);

/// An int or a double; on a launch line, 1 is an int.
std::optional<double> to_number(const GValue* value);

/// The type and the shape of a flexible buffer.
View read_header(std::span<const std::byte, kHeaderBytes> header);
std::string write_header(const View& view);

}  // namespace keel::gst
