#include "elements/input.hpp"

#include <algorithm>

#include "elements/tensor_format.hpp"

namespace keel::gst {
namespace {

std::optional<std::string> text_field(const GstStructure* structure, const char* name) {
  const GValue* value = gst_structure_get_value(structure, name);
  return value != nullptr ? std::optional(to_string(value)) : std::nullopt;
}

View read_static_tensor(const GstStructure* structure) {
  const TensorFields fields(structure);
  const auto count = text_field(structure, "num_tensors").value_or("1");
  if (count != "1")
    fail("the input has num_tensors=", count, "; Keel takes one tensor, so put tensor_demux first");
  const auto dimensions = text_field(structure, fields.dimensions);
  const auto type = text_field(structure, fields.types);
  if (!dimensions || !type) {
    fail("static tensor caps need ", fields.dimensions, " and ", fields.types, ": ",
         to_string(structure));
  }
  return {parse_type(*type), parse_dimensions(*dimensions)};
}

bool is_flexible(const GstStructure* structure) {
  const auto format = text_field(structure, "format").value_or("static");
  if (format != "static" && format != "flexible") {
    fail("the input has format=", format, "; it must be static or flexible");
  }
  return format == "flexible";
}

void apply_layout(View& view, const GstStructure* structure, const Settings& settings,
                  const std::string& property) {
  const auto own = view.layout.empty() ? text_field(structure, "layout") : view.layout;
  const auto set = settings.find<std::string>(property);
  if (set) check_layout(*set);
  if (own && set && !own->ends_with(*set) && !set->ends_with(*own)) {
    fail(property, " is ", *set, ", but the stream's caps say ", *own,
         "; leave it unset, or correct the caps");
  }
  if (!view.layout.empty() || (!own && !set)) return;
  view.layout = set ? *set : *own;
  check_layout(view.layout);
  const auto shape = fit_rank(view.shape, view.layout.size());
  if (!shape)
    fail("layout ", view.layout, " has too few letters for shape ", view.shape,
         "; give one for each axis");
  view.shape = *shape;
}

Quantization read_quantization(Type type, const GstStructure* structure, const Settings& settings,
                               const std::string& prefix) {
  Quantization quantization;
  if (is_integer(type)) {
    if (const GValue* scale = gst_structure_get_value(structure, "scale")) {
      const auto number = to_number(scale);
      if (!number) fail("the input's caps have scale=", to_string(scale), "; it must be a number");
      quantization.scale = *number;
    }
    const auto zero_point = text_field(structure, "zero-point");
    if (zero_point && !gst_structure_get_int(structure, "zero-point", &quantization.zero_point)) {
      fail("the input's caps have zero-point=", *zero_point, "; it must be an int");
    }
  }
  settings.read(prefix + "-scale", quantization.scale);
  settings.read(prefix + "-zero-point", quantization.zero_point);
  return quantization;
}

std::optional<ChannelOrder> read_order(const GstStructure* structure) {
  const auto order = text_field(structure, "channel-order");
  if (!order) return std::nullopt;
  if (order != "rgb" && order != "bgr") {
    fail("the input's caps have channel-order=", *order, "; it must be rgb or bgr");
  }
  return order == "rgb" ? ChannelOrder::rgb : ChannelOrder::bgr;
}

}  // namespace

std::optional<Rect> Input::in_source(const std::optional<Rect>& region) const {
  if (left == 0 && top == 0) return region;
  const Rect picture{left, top, view.shape[2], view.shape[1]};
  if (!region) return picture;
  return intersect({region->x + left, region->y + top, region->width, region->height}, picture);
}

void InputReader::set_caps(GstCaps* caps, const Settings& settings) {
  if (!has_caps(caps)) {
    *this = InputReader(prefix_);
    if (!gst_caps_is_fixed(caps)) fail("the caps must be fixed, with one value for each field");
    const GstStructure* structure = gst_caps_get_structure(caps, 0);
    if (names_device(caps, 0))
      gst_structure_get_int(structure, "device-id", &input_.device_id.emplace(0));
    gst_structure_get_fraction(structure, "framerate", &input_.rate_numerator,
                               &input_.rate_denominator);
    if (gst_structure_has_name(structure, "video/x-raw")) {
      input_.video = read_video_caps(caps);
      input_.order = ChannelOrder::rgb;
    } else {
      input_.flexible = is_flexible(structure);
      input_.order = read_order(structure);
    }
    if (!input_.flexible) arrangement_ = arrangement_of(nullptr);
    caps_.reset(gst_caps_ref(caps));
  }
  describe(settings);
}

bool InputReader::inspect(GstBuffer* buffer, const Settings& settings, bool settings_changed) {
  if (!caps_) fail("a buffer came before any caps; say what it holds with a capsfilter");
  const Arrangement arrangement = arrangement_of(buffer);
  const bool changed = settings_changed || arrangement != arrangement_ || !input_.is_known();
  if (changed) {
    arrangement_ = arrangement;
    describe(settings);
  }
  check_size(buffer);
  return changed;
}

void InputReader::map(Frame& frame, bool on_device) const {
  for (size_t plane = 0; plane < extents_.size(); ++plane) {
    const Extent& extent = extents_[plane];
    frame.planes[plane] =
        frame.mappings[plane]
            .emplace(frame.buffer.get(), extent.first, extent.size, GST_MAP_READ, on_device)
            .data();
  }
  if (alpha_offset_) {
    const View& pixels = input_.source.planes.front();
    frame.alpha = {static_cast<const std::byte*>(frame.planes[0]) + pixels.offset + *alpha_offset_,
                   pixels.strides[1]};
  }
}

InputReader::Arrangement InputReader::arrangement_of(GstBuffer* buffer) const {
  Arrangement arrangement;
  if (input_.flexible &&
      gst_buffer_extract(buffer, 0, arrangement.header.data(), kHeaderBytes) != kHeaderBytes) {
    fail("a flexible buffer has ", gst_buffer_get_size(buffer), " bytes; its header alone takes ",
         kHeaderBytes);
  }
  if (!input_.video) return arrangement;

  const GstVideoInfo& info = *input_.video;
  const GstVideoMeta* meta = buffer != nullptr ? gst_buffer_get_video_meta(buffer) : nullptr;
  const GstVideoCropMeta* crop =
      buffer != nullptr ? gst_buffer_get_video_crop_meta(buffer) : nullptr;
  const guint planes = GST_VIDEO_INFO_N_PLANES(&info);
  std::copy_n(meta != nullptr ? meta->offset : info.offset, planes, arrangement.offsets.begin());
  std::copy_n(meta != nullptr ? meta->stride : info.stride, planes, arrangement.strides.begin());
  if (meta != nullptr && meta->format != GST_VIDEO_INFO_FORMAT(&info)) {
    fail("a buffer's video meta is of another format than the caps' ", GST_VIDEO_INFO_NAME(&info),
         "; correct the element that sends it");
  }
  const Rect in_caps{0, 0, info.width, info.height};
  const Rect whole = meta != nullptr ? Rect{0, 0, meta->width, meta->height} : in_caps;
  const Rect& picture = arrangement.picture =
      crop != nullptr ? Rect{crop->x, crop->y, crop->width, crop->height} : in_caps;
  if (picture.empty() || intersect(picture, whole) != picture) {
    fail("a picture of ", picture.width, "x", picture.height, " at ", picture.x, ",", picture.y,
         " must lie inside its buffer's frame of ", whole.width, "x", whole.height);
  }
  return arrangement;
}

void InputReader::describe(const Settings& settings) {
  input_.view = {.shape = {}};
  extents_.clear();
  if (!arrangement_) return;
  if (input_.video) {
    describe_video_frame(*arrangement_);
  } else {
    input_.source = input_.flexible ? read_header(arrangement_->header)
                                    : read_static_tensor(gst_caps_get_structure(caps_.get(), 0));
    const View& view = input_.source.planes.front();
    extents_.push_back({input_.flexible ? kHeaderBytes : 0, dense_bytes(view.type, view.shape)});
  }
  describe_values(settings);
}

void InputReader::describe_video_frame(const Arrangement& arrangement) {
  GstVideoInfo info = *input_.video;
  std::ranges::copy(arrangement.offsets, info.offset);
  std::ranges::copy(arrangement.strides, info.stride);
  const Rect& picture = arrangement.picture;
  check_sides(picture.width, picture.height);
  if (const uint64_t farthest = std::ranges::max(arrangement.offsets); farthest > kMaxBytes) {
    fail("a plane starts at byte ", farthest, ", past the limit of 2 GiB");
  }
  input_.left = picture.x % (1 << GST_VIDEO_FORMAT_INFO_W_SUB(info.finfo, 1));
  input_.top = picture.y % (1 << GST_VIDEO_FORMAT_INFO_H_SUB(info.finfo, 1));
  input_.source = describe_video(info, {picture.x - input_.left, picture.y - input_.top,
                                        picture.width + input_.left, picture.height + input_.top});
  if (GST_VIDEO_INFO_HAS_ALPHA(&info)) {
    alpha_offset_ =
        int64_t{GST_VIDEO_INFO_COMP_POFFSET(&info, 3)} - GST_VIDEO_INFO_COMP_POFFSET(&info, 0);
  }
  for (View& plane : input_.source.planes) {
    const int64_t row_bytes = (plane.shape[2] - 1) * plane.strides[2] + size_of(plane.type);
    if (plane.shape[1] > 1 && std::abs(plane.strides[1]) < row_bytes) {
      fail("a plane has a stride of ", plane.strides[1], "; its rows take ", row_bytes,
           " bytes, so the stride must be at least that");
    }
    const int64_t down = (plane.shape[1] - 1) * plane.strides[1];
    const auto [lowest, highest] = std::minmax(
        {int64_t{0}, (plane.shape[3] - 1) * plane.strides[3], alpha_offset_.value_or(0)});
    const int64_t before = -lowest - std::min<int64_t>(down, 0);
    extents_.push_back({plane.offset - before, std::abs(down) + row_bytes + highest - lowest});
    plane.offset = before;
  }
}

void InputReader::describe_values(const Settings& settings) {
  const GstStructure* structure = gst_caps_get_structure(caps_.get(), 0);
  View& first = input_.source.planes.front();
  const std::string prefix = prefix_;
  apply_layout(first, structure, settings, prefix + "-layout");
  first.quantization = read_quantization(first.type, structure, settings, prefix);
  const int bits = settings.find<int>(prefix + "-bits").value_or(0);
  const int own_bits =
      input_.source.yuv ? input_.source.yuv->depth : 8 * static_cast<int>(size_of(first.type));
  if (bits != 0 && bits != own_bits) {
    if (input_.source.yuv || first.type != Type::uint16 || bits < 8 || bits > 16) {
      fail("in-bits is ", bits, " for input of ", own_bits,
           " bits; it can say that GRAY16 or uint16 holds 8 to 16");
    }
    first.bits = bits;
  }
  input_.view = input_.source.whole();
  if (input_.video) {
    input_.view.shape[1] -= input_.top;
    input_.view.shape[2] -= input_.left;
  }
}

void InputReader::check_size(GstBuffer* buffer) const {
  const auto size = static_cast<int64_t>(gst_buffer_get_size(buffer));
  for (const auto& [first, bytes] : extents_) {
    if (input_.video && (first < 0 || first + bytes > size)) {
      fail("a buffer has ", size, " bytes, but a plane of its ", input_.view.shape[2], "x",
           input_.view.shape[1], " ", GST_VIDEO_INFO_NAME(&*input_.video), " frame lies in bytes ",
           first, " to ", first + bytes,
           "; rows are padded to 4 bytes unless a video meta says otherwise (with filesrc, use "
           "rawvideoparse)");
    }
    if (!input_.video && first + bytes != size) {
      fail("a buffer has ", size, " bytes, but a tensor ", input_.view.shape, " of ",
           name(input_.view.type), " must have ", first + bytes, " (with filesrc, set blocksize)");
    }
  }
}

}  // namespace keel::gst
