#include "keel/source.hpp"

#include <algorithm>

#include "keel/message.hpp"

namespace keel {
namespace {

void check_yuv(const Yuv& yuv, const View& whole, const View& luma) {
  if (whole.shape[3] != 3 || luma.shape[3] != 1) {
    fail("a YUV source needs a plane of Y and then two channels of chroma, not ", whole.shape);
  }
  const bool wide = whole.type == Type::uint16 && yuv.depth >= 8 && yuv.depth <= 16;
  if (!wide && (whole.type != Type::uint8 || yuv.depth != 8)) {
    fail("a YUV source is ", name(whole.type), " of depth ", yuv.depth,
         "; it must be uint8, or uint16 of depth 8 to 16");
  }
  if (!(yuv.kr > 0 && yuv.kb > 0 && yuv.kr + yuv.kb < 1)) {
    fail("the YUV weights are ", yuv.kr, " and ", yuv.kb, "; both must be positive, and below 1 ",
         "together");
  }
}

}  // namespace

Rect intersect(const Rect& a, const Rect& b) {
  const int64_t x = std::max(a.x, b.x);
  const int64_t y = std::max(a.y, b.y);
  return {x, y, std::min(a.x + a.width, b.x + b.width) - x,
          std::min(a.y + a.height, b.y + b.height) - y};
}

View Source::whole() const {
  if (planes.empty() || planes.size() > Planes{}.size()) {
    fail("the input has ", planes.size(), " planes; it must have 1 to 3");
  }
  for (const View& plane : planes) check(plane, "the input");
  View view = planes.front();
  view.strides.clear();
  view.offset = 0;
  if (swap_bytes && size_of(view.type) != 2) {
    fail("the input is ", name(view.type), "; only two-byte types can have swapped bytes");
  }
  if (planes.size() == 1 && !yuv) return view;

  if (view.layout != "nhwc") fail("planes need layout nhwc, not '", view.layout, "'");
  const int across = yuv ? yuv->subsample_x : 1;
  const int down = yuv ? yuv->subsample_y : 1;
  if (std::min(across, down) < 1 || std::max(across, down) > 2) {
    fail("chroma is subsampled ", across, " by ", down, "; each must be 1 or 2");
  }
  for (size_t index = 1; index < planes.size(); ++index) {
    const View& plane = planes[index];
    const Shape expected{view.shape[0], (view.shape[1] + down - 1) / down,
                         (view.shape[2] + across - 1) / across, plane.shape.back()};
    if (plane.type != view.type || plane.layout != view.layout || plane.shape != expected) {
      fail("plane ", index, " is ", name(plane.type), " ", plane.layout, " ", plane.shape,
           "; it must be ", name(view.type), " nhwc ", expected);
    }
    view.shape[3] += plane.shape[3];
  }
  if (yuv) {
    check_yuv(*yuv, view, planes.front());
    if (view.type == Type::uint16) view.bits = yuv->depth;
  }
  return view;
}

}  // namespace keel
