#include "elements/video_format.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>

#include "elements/owners.hpp"
#include "keel/message.hpp"

namespace keel::gst {
namespace {

bool has_swapped_bytes(const GstVideoInfo& info) {
  const bool little = GST_VIDEO_FORMAT_INFO_IS_LE(info.finfo);
  return GST_VIDEO_INFO_COMP_DEPTH(&info, 0) > 8 &&
         little != (std::endian::native == std::endian::little);
}

Yuv describe_yuv(const GstVideoInfo& info) {
  Yuv yuv{.full_range = info.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255,
          .subsample_x = 1 << GST_VIDEO_FORMAT_INFO_W_SUB(info.finfo, 1),
          .subsample_y = 1 << GST_VIDEO_FORMAT_INFO_H_SUB(info.finfo, 1),
          .cosited_x = (info.chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED) != 0,
          .cosited_y = (info.chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED) != 0,
          .depth = static_cast<int>(GST_VIDEO_INFO_COMP_DEPTH(&info, 0))};
  if (!gst_video_color_matrix_get_Kr_Kb(info.colorimetry.matrix, &yuv.kr, &yuv.kb)) {
    fail("the colorimetry of ", GST_VIDEO_INFO_NAME(&info), " video names no YUV matrix; set ",
         "colorimetry=bt601 or bt709 in its caps");
  }
  return yuv;
}

View describe_component(const GstVideoInfo& info, guint component, const Rect& part) {
  const int across = GST_VIDEO_FORMAT_INFO_W_SUB(info.finfo, component);
  const int down = GST_VIDEO_FORMAT_INFO_H_SUB(info.finfo, component);
  const int64_t row = GST_VIDEO_INFO_COMP_STRIDE(&info, component);
  const int64_t pixel = GST_VIDEO_INFO_COMP_PSTRIDE(&info, component);
  const Type type = GST_VIDEO_INFO_COMP_DEPTH(&info, 0) > 8 ? Type::uint16 : Type::uint8;
  // GStreamer gives the place of P010's V as 1, in samples and not in bytes.
  const int64_t in_pixel = GST_VIDEO_INFO_COMP_POFFSET(&info, component);
  const auto plane = static_cast<int64_t>(info.offset[GST_VIDEO_INFO_COMP_PLANE(&info, component)]);
  return {.type = type,
          .shape = {1, GST_VIDEO_SUB_SCALE(down, part.height),
                    GST_VIDEO_SUB_SCALE(across, part.width), 1},
          .layout = "nhwc",
          .strides = {0, row, pixel, 0},
          .offset = plane + in_pixel + in_pixel % size_of(type) + (part.y >> down) * row +
                    (part.x >> across) * pixel};
}

void fill_fourth_bytes(const GstVideoInfo& info, const Alpha& alpha, std::byte* frame) {
  const bool leads = GST_VIDEO_INFO_COMP_POFFSET(&info, 1) == 2;
  // Whole pixels, which compilers vectorise.
  const int shift = leads == (std::endian::native == std::endian::little) ? 0 : 24;
  const bool copies = alpha.data != nullptr;
  const int64_t width = info.width;
  for (int64_t y = 0; y < info.height; ++y) {
    auto* row = reinterpret_cast<uint32_t*>(frame + y * info.stride[0]);
    if (!copies) {
      for (int64_t x = 0; x < width; ++x) row[x] |= 0xFFU << shift;
      continue;
    }
    const std::byte* from = alpha.data + y * alpha.row_stride;
    for (int64_t x = 0; x < width; ++x) {
      row[x] = (row[x] & ~(0xFFU << shift)) | std::to_integer<uint32_t>(from[4 * x]) << shift;
    }
  }
}

}  // namespace

std::string video_caps(bool with_yuv) {
  std::string formats;
  for (const char* format : kRgbFormats) formats += concat(formats.empty() ? "" : ", ", format);
  for (const char* format : kYuvFormats) formats += with_yuv ? concat(", ", format) : "";
  return concat("video/x-raw, format={ ", formats, " }, width=" GST_VIDEO_SIZE_RANGE,
                ", height=" GST_VIDEO_SIZE_RANGE ", framerate=" GST_VIDEO_FPS_RANGE);
}

void check_sides(int64_t width, int64_t height) {
  if (std::min(width, height) < 1 || std::max(width, height) > kMaxSide) {
    fail("video of ", width, "x", height, " is past the limit; each side must be 1 to ", kMaxSide);
  }
}

GstVideoInfo read_video_caps(const GstCaps* caps) {
  const GstStructure* structure = gst_caps_get_structure(caps, 0);
  int width = 0;
  int height = 0;
  gst_structure_get_int(structure, "width", &width);
  gst_structure_get_int(structure, "height", &height);
  check_sides(width, height);
  GstVideoInfo info;
  if (!gst_video_info_from_caps(&info, caps) || info.size > kMaxBytes) {
    fail("video caps must be whole, with frames of at most 2 GiB: ", to_string(structure));
  }
  if (info.interlace_mode == GST_VIDEO_INTERLACE_MODE_FIELDS) {
    fail("interlace-mode=fields keeps the fields apart; put deinterlace first");
  }
  // GStreamer overwrites the siting when it supplies a default colorimetry.
  if (const char* site = gst_structure_get_string(structure, "chroma-site")) {
    info.chroma_site = gst_video_chroma_site_from_string(site);
  }
  return info;
}

Source describe_video(const GstVideoInfo& info, const Rect& part) {
  Source source;
  source.swap_bytes = has_swapped_bytes(info);
  const bool is_yuv = GST_VIDEO_INFO_IS_YUV(&info);
  if (is_yuv) source.yuv = describe_yuv(info);
  for (guint component = 0; component < std::min(3U, GST_VIDEO_INFO_N_COMPONENTS(&info));
       ++component) {
    View view = describe_component(info, component, part);
    const bool joins =
        component > (is_yuv ? 1 : 0) && GST_VIDEO_INFO_COMP_PLANE(&info, component) ==
                                            GST_VIDEO_INFO_COMP_PLANE(&info, component - 1);
    if (!joins) {
      source.planes.push_back(std::move(view));
      continue;
    }
    View& plane = source.planes.back();
    plane.strides[3] = (view.offset - plane.offset) / plane.shape[3]++;
  }
  return source;
}

View video_output_view(const GstVideoInfo& info, bool bgr) {
  const Source source = describe_video(info, {0, 0, info.width, info.height});
  View view = source.planes.front();
  if (source.planes.size() > 1) {
    view.shape[3] = 3;
    view.strides[3] = source.planes[1].offset - view.offset;
    if (GST_VIDEO_INFO_FORMAT(&info) == GST_VIDEO_FORMAT_GBR) {
      // No stride leads from R to G to B, so the planes are written in that order and then moved.
      view.offset = 0;
      view.strides[3] = static_cast<int64_t>(info.offset[1]);
    }
  }
  if (bgr) {
    view.offset += (view.shape[3] - 1) * view.strides[3];
    view.strides[3] *= -1;
  }
  return view;
}

bool is_reordered(const GstVideoInfo& info) {
  return GST_VIDEO_INFO_FORMAT(&info) == GST_VIDEO_FORMAT_GBR || has_swapped_bytes(info);
}

void finish_video(const GstVideoInfo& info, const Alpha& alpha, std::byte* frame) {
  if (has_fourth_byte(info)) fill_fourth_bytes(info, alpha, frame);
  if (GST_VIDEO_INFO_FORMAT(&info) == GST_VIDEO_FORMAT_GBR) {
    std::rotate(frame, frame + info.offset[1], frame + 3 * info.offset[1]);
  }
  if (has_swapped_bytes(info)) {
    auto* values = reinterpret_cast<uint16_t*>(frame);
    std::transform(values, values + info.size / 2, values,
                   [](uint16_t value) { return std::rotl(value, 8); });
  }
}

}  // namespace keel::gst
