// How threads share an operation on each element, so that one Walk::at serves many values.
#pragma once

#include "hip/walk.hpp"

namespace keel::hip {

/// The neighbours that a thread loads and stores at once, and the packs that it has under way.
inline constexpr int kPack = 4;
inline constexpr int kBatch = 4;

/// The two innermost axes of the output count as one line. A thread takes a strip of it: packs that
/// lie `pitch` values apart. The pitch holds whole rows of the inner axis, so that each lane of a
/// pack moves by a fixed jump in each array.
struct Strips {
  static constexpr size_t kArrays = 3;
  /// The walk's last array counts the values of the line.
  static constexpr size_t kInLine = kArrays;

  Strips() = default;
  /// Array 0 is the output, 1 the input, and 2 what may be broadcast.
  explicit Strips(Nest<kArrays> nest);

  [[nodiscard]] int64_t threads() const { return int64_t{starts.count} * packs.value; }

  /// In a pitch.
  Divisor packs;
  Divisor row;
  uint32_t pitch = 0;
  /// The values in a line, and from a strip's start to the next one's.
  uint32_t length = 0;
  uint32_t span = 0;
  /// To the next value, what the end of a row adds to that, and to the next pack.
  int64_t step[kArrays] = {};
  int64_t gap[kArrays] = {};
  int64_t jump[kArrays] = {};
  Walk<kArrays + 1> starts;
};

}  // namespace keel::hip
