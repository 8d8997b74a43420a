#include <algorithm>

#include "elements/offer.hpp"

namespace keel::gst {
namespace {

void check_is_picture(const Proposal& proposal) {
  const View& view = proposal.view;
  if (!find_axis(view, 'h') || !find_axis(view, 'w')) {
    fail("downstream needs video, but the result ", view.layout, view.shape, " has no h and w axes",
         view.layout.empty() ? "; set in-layout" : "");
  }
  for (const char letter : view.layout) {
    const bool in_picture = (proposal.open_axes + "hwc").contains(letter);
    if (!in_picture && size_on(view, letter) != 1) {
      fail("downstream needs video, but the result ", view.layout, view.shape,
           " is more than one picture; take it as a tensor");
    }
  }
}

const char* choose_format(const Offer& offer) {
  const int64_t channels = size_on(offer.proposal.view, 'c');
  std::vector<const char*> formats;
  const auto& video = offer.input.video;
  if (video && !GST_VIDEO_INFO_IS_YUV(&*video) && offer.proposal.keeps_format) {
    formats.push_back(GST_VIDEO_INFO_NAME(&*video));
  }
  formats.push_back("GRAY8");
  for (const char* format : kRgbFormats) formats.push_back(format);
  for (const bool repeated : {false, offer.proposal.repeats_gray}) {
    for (const char* format : formats) {
      const GstVideoFormatInfo* info =
          gst_video_format_get_info(gst_video_format_from_string(format));
      const Type type = info->depth[0] > 8 ? Type::uint16 : Type::uint8;
      const bool fits =
          GST_VIDEO_FORMAT_INFO_IS_GRAY(info) ? channels == 1 : channels == 3 || repeated;
      if (fits && type == offer.out_type().value_or(type) && offer.allows("format", format))
        return format;
    }
  }
  const auto type = offer.out_type();
  fail("downstream needs ", to_string(offer.structure), " but the result has ", channels,
       " channels", type ? concat(" of out-type ", name(*type)) : "",
       "; video has 1 (channel-order=gray) or 3 of uint8, or 1 of uint16");
}

int choose_side(const Offer& offer, char letter, const char* field) {
  auto side = static_cast<int>(std::min<int64_t>(size_on(offer.proposal.view, letter), G_MAXINT));
  if (offer.proposal.open_axes.contains(letter)) {
    const Owned<GstStructure> theirs(gst_structure_copy(offer.structure));
    gst_structure_fixate_field_nearest_int(theirs.get(), field, side);
    gst_structure_get_int(theirs.get(), field, &side);
  }
  return side;
}

}  // namespace

Output accept_video(const Offer& offer) {
  check_is_picture(offer.proposal);
  if (const auto layout = offer.settings.find<std::string>("out-layout");
      layout && !layout->ends_with("hwc")) {
    fail("out-layout is ", *layout, ", but downstream needs video, which is nhwc; leave it unset");
  }
  const int width = choose_side(offer, 'w', "width");
  const int height = choose_side(offer, 'h', "height");
  const Owned<GstStructure> ours(gst_structure_new("video/x-raw", "format", G_TYPE_STRING,
                                                   choose_format(offer), "width", G_TYPE_INT, width,
                                                   "height", G_TYPE_INT, height, nullptr));
  const auto& video = offer.input.video;
  const bool same_size = video && video->width == width && video->height == height;
  if (same_size && GST_VIDEO_INFO_IS_INTERLACED(&*video)) {
    const char* mode = gst_video_interlace_mode_to_string(video->interlace_mode);
    if (offer.allows("interlace-mode", mode))
      gst_structure_set(ours.get(), "interlace-mode", G_TYPE_STRING, mode, nullptr);
  }
  const Owned<GstStructure> theirs(gst_structure_copy(offer.structure));
  const int across = same_size ? video->par_n : 1;
  const int down = same_size ? video->par_d : 1;
  if (gst_structure_has_field(theirs.get(), "pixel-aspect-ratio")) {
    gst_structure_fixate_field_nearest_fraction(theirs.get(), "pixel-aspect-ratio", across, down);
  } else {
    gst_structure_set(theirs.get(), "pixel-aspect-ratio", GST_TYPE_FRACTION, across, down, nullptr);
  }

  Output output{
      .caps = Offer{offer.proposal, offer.settings, offer.input, theirs.get()}.complete(ours.get()),
      .view = {},
      .order = offer.proposal.order};
  output.video = read_video_caps(output.caps.get());
  output.view = video_output_view(*output.video, output.order == ChannelOrder::bgr);
  if (output.view.type == Type::uint16) output.view.bits = offer.input.source.planes.front().bits;
  offer.quantize(output, ours.get());
  return output;
}

}  // namespace keel::gst
