// GStreamer's video formats as Keel's views.
#pragma once

#include <gst/video/video.h>

#include "keel/source.hpp"

namespace keel::gst {

inline constexpr int kMaxSide = 32768;

inline constexpr std::array kRgbFormats = {"RGB",  "BGR",   "RGBx",      "BGRx",     "xRGB", "xBGR",
                                           "RGBA", "BGRA",  "ARGB",      "ABGR",     "RGBP", "BGRP",
                                           "GBR",  "GRAY8", "GRAY16_LE", "GRAY16_BE"};
inline constexpr std::array kYuvFormats = {"NV12", "NV21", "I420", "YV12",     "YUY2",
                                           "UYVY", "Y42B", "Y444", "P010_10LE"};

/// Caps for the RGB and gray formats, and perhaps the YUV ones.
std::string video_caps(bool with_yuv);

void check_sides(int64_t width, int64_t height);

/// Throws if the caps are not of usable video.
GstVideoInfo read_video_caps(const GstCaps* caps);

/// A part of a frame that starts on a chroma sample. Offsets count from the start of the buffer.
Source describe_video(const GstVideoInfo& info, const Rect& part);

/// The view that an operation writes; finish_video completes the frame.
View video_output_view(const GstVideoInfo& info, bool bgr);

/// Where the alpha of a frame lies, if it has any.
struct Alpha {
  const std::byte* data = nullptr;
  int64_t row_stride = 0;
};

inline bool has_fourth_byte(const GstVideoInfo& info) {
  return GST_VIDEO_INFO_COMP_PSTRIDE(&info, 0) == 4;
}

/// Whether finish_video moves planes or bytes.
bool is_reordered(const GstVideoInfo& info);

/// Fills the fourth byte of each pixel, and puts planes and bytes in the format's order.
void finish_video(const GstVideoInfo& info, const Alpha& alpha, std::byte* frame);

}  // namespace keel::gst
