#pragma once

#include <array>
#include <optional>
#include <vector>

#include "keel/view.hpp"

namespace keel {

/// How Y, U and V samples become R, G and B.
struct Yuv {
  /// The luma weights of red and blue; these are BT.601's.
  double kr = 0.299;
  double kb = 0.114;
  bool full_range = false;
  /// Luma samples for each chroma sample: 1 or 2.
  int subsample_x = 2;
  int subsample_y = 2;
  /// Whether a chroma sample lies on its first luma sample, and not between the two.
  bool cosited_x = false;
  bool cosited_y = false;
  /// Significant bits, which are the high ones of a uint16 sample, as in P010.
  int depth = 8;

  bool operator==(const Yuv&) const = default;
};

/// A rectangle of pixels.
struct Rect {
  int64_t x = 0;
  int64_t y = 0;
  int64_t width = 0;
  int64_t height = 0;

  [[nodiscard]] bool empty() const { return width <= 0 || height <= 0; }
  bool operator==(const Rect&) const = default;
};

KEEL_API Rect intersect(const Rect& a, const Rect& b);

/// What an operation reads: a tensor, or an image whose channels lie in up to three planes.
struct KEEL_API Source {
  Source() = default;
  Source(const View& view) : planes{view} {}  // NOLINT(google-explicit-constructor)

  /// Several planes are "nhwc" views of one type, whose channels follow each other:
  /// NV12 is a plane of Y and a plane of U and V.
  std::vector<View> planes;
  std::optional<Yuv> yuv;
  /// The two bytes of each value are in the other order than this machine's.
  bool swap_bytes = false;

  /// The dense tensor that the planes stand for; for YUV, the one of R, G and B.
  [[nodiscard]] View whole() const;

  bool operator==(const Source&) const = default;
};

/// The memory of a source's planes.
using Planes = std::array<const void*, 3>;

}  // namespace keel
