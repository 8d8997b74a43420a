// numpy's .npy format, versions 1.0 to 3.0. Every function throws Error at what it cannot take.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "keel/view.hpp"

namespace keel {

struct KEEL_API NpyHeader {
  /// From a file's first bytes; empty if the header goes on after them.
  static std::optional<NpyHeader> read(std::string_view start);
  /// What stands before the bytes of a dense tensor.
  static std::string write(Type type, const Shape& shape);

  /// Booleans are uint8, and a 0-d array has one element. Throws if Keel lacks the type.
  [[nodiscard]] View view() const;
  [[nodiscard]] int64_t data_bytes() const;
  /// Whether the data lies as a dense tensor of this machine does.
  [[nodiscard]] bool is_native() const;
  /// Copies the data into row-major order and this machine's byte order.
  void to_native(const std::byte* data, std::byte* dense) const;

  /// The bytes before the data.
  int64_t size = 0;
  /// As numpy spells it: 'f', 'i', 'u' or 'b'.
  char kind = 'f';
  int64_t item_bytes = 4;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

}  // namespace keel
