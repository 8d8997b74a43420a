#include "elements/stream.hpp"

#include "elements/device_context.hpp"
#include "elements/tensor_format.hpp"
#include "keel/npy.hpp"

namespace keel::gst {

void Stream::set_input(GstCaps* caps) {
  // A frame that waits for these caps keeps the settings that it was read with.
  if (!frame_) operand_changed_ |= refresh_settings() && operand_;
  source_caps_.reset();
  reader_.set_caps(caps, *settings_);
}

Owned<GstCaps> Stream::negotiate(const GstCaps* allowed, const GstCaps* peer) {
  if (reader_.caps() == nullptr)
    fail("a gap came before any caps; say what the stream holds with a capsfilter");
  // An output that no one sees as a tensor is an element's default one.
  const bool unseen = passes_through_ || kind_.writes_npy;
  const Owned<GstCaps> tensors(gst_caps_new_empty_simple("other/tensors"));
  if (kind_.writes_npy)
    gst_caps_set_simple(tensors.get(), "format", G_TYPE_STRING, "static", nullptr);
  host_caps_ = select_memory(unseen ? tensors.get() : allowed, false);
  device_caps_ = select_memory(unseen ? tensors.get() : allowed, true);
  device_named_ = device_wanted_ = false;
  // A sink that takes anything does not get device memory.
  for (guint index = 0; !gst_caps_is_empty(device_caps_.get()) && index < gst_caps_get_size(peer);
       ++index) {
    device_named_ |= names_device(peer, index);
    device_wanted_ |= index == 0 && device_named_;
  }
  choose_output();
  return Owned<GstCaps>(gst_caps_ref(source_caps_.get()));
}

void Stream::hold_operand(Owned<GstBuffer> buffer, GstCaps* caps) {
  if (!settings_) refresh_settings();
  operand_changed_ |= !operand_ || !operand_reader_.has_caps(caps);
  operand_.emplace().buffer = std::move(buffer);
  if (operand_changed_ && caps != nullptr) operand_reader_.set_caps(caps, *settings_);
}

void Stream::drop_operand() {
  operand_changed_ |= operand_.has_value();
  operand_.reset();
}

bool Stream::accept(Owned<GstBuffer> buffer, bool renegotiating) {
  release_frame();
  frame_.emplace().buffer = std::move(buffer);
  // Until this frame is known to fit the plan there is none, so a refusal leaves nothing stale.
  Owned<GstCaps> before = std::move(source_caps_);
  operand_changed_ |= refresh_settings();
  const bool stale = std::exchange(operand_changed_, false) || !before;
  bool changed = reader_.inspect(input_buffer(), *settings_, stale);
  if (operand_) changed |= operand_reader_.inspect(operand(), *settings_, stale);
  if (!changed) {
    source_caps_ = std::move(before);
    return false;
  }
  if (renegotiating || !before || passes_through_ != passed_through_) return true;
  choose_output();
  return !gst_caps_is_strictly_equal(before.get(), source_caps_.get());
}

bool Stream::refresh_settings() {
  auto settings = shared_.snapshot();
  if (settings == settings_) return false;
  settings_ = std::move(settings);
  passes_through_ = settings_->is_on("passthrough");
  posts_ = context().posts_messages();
  return true;
}

void Stream::choose_execution() {
  Execution execution;
  settings_->read("backend", execution.backend);
  settings_->read("n-threads", execution.threads);
  const std::optional<int> upstream = reader_.input().device_id;
  if (execution.backend == Backend::automatic && (upstream || device_wanted_))
    execution.backend = Backend::hip;
  const bool on_gpu = execution.backend == Backend::hip;
  const bool to_device = gst_caps_is_empty(host_caps_.get()) || (on_gpu && device_named_);
  if (on_gpu || to_device) {
    execution.device =
        shared_device(element_, settings_->find<int>("device-id").value_or(upstream.value_or(0)));
  }
  output_device_ = to_device ? execution.device : nullptr;
  if (!processor_ || execution != execution_) processor_ = kind_.create(execution);
  execution_ = execution;
}

void Stream::choose_output() {
  source_caps_.reset();
  choose_execution();
  const Input& input = reader_.input();
  const GstCaps* downstream = (output_device_ ? device_caps_ : host_caps_).get();
  if (input.is_known() && (!operand_ || operand_reader_.input().is_known())) {
    const auto before = std::exchange(output_, gst::negotiate(processor_->propose(context()),
                                                              *settings_, input, downstream))
                            .video;
    // The padding of rows must not show what an output of another format left there.
    if (output_.video && !(before && gst_video_info_is_equal(&*before, &*output_.video)))
      pool_ = {};
    // Planning now refuses bad properties at negotiation, and not at the first frame.
    processor_->reshape(context(), output_);
    follow_plan();
  } else if (!kind_.writes_npy) {
    output_ = negotiate_flexible(input, downstream);
  }
  passed_through_ = passes_through_;
  if (passes_through_) {
    source_caps_.reset(gst_caps_ref(reader_.caps()));
  } else if (kind_.writes_npy) {
    source_caps_.reset(gst_caps_new_empty_simple(kNpyCaps));
  } else if (output_device_) {
    source_caps_ = in_device_memory(output_.caps.get());
    gst_caps_set_simple(source_caps_.get(), "device-id", G_TYPE_INT, output_device_->id(), nullptr);
  } else {
    source_caps_.reset(gst_caps_ref(output_.caps.get()));
  }
}

/// Works out what goes with the processor's plan.
void Stream::follow_plan() {
  const Input& input = reader_.input();
  const View& view = output_.view;
  header_ = kind_.writes_npy   ? NpyHeader::write(view.type, view.shape)
            : output_.flexible ? write_header(view)
                               : "";
  value_bytes_ = output_.video ? static_cast<int64_t>(output_.video->size)
                               : dense_bytes(view.type, view.shape);
  auto items = input.video ? processor_->geometry(context(), output_) : std::vector<GeometryItem>{};
  const Rect canvas{0, 0, size_on(view, 'w'), size_on(view, 'h')};
  const Rect picture{0, 0, size_on(input.view, 'w'), size_on(input.view, 'h')};
  keeps_alpha_ = output_.video && GST_VIDEO_INFO_HAS_ALPHA(&*output_.video) && !items.empty() &&
                 GST_VIDEO_INFO_HAS_ALPHA(&*input.video) && canvas == picture &&
                 items.front().placement == Placement{canvas, canvas};
  geometry_.set(std::move(items));
}

int64_t Stream::begin() {
  part_ = 0;
  parts_ = processor_->begin_frame(context(), input_buffer());
  return parts_;
}

Owned<GstBuffer> Stream::next() {
  const bool first = part_ == 0;
  if (processor_->select_part(part_++, output_)) {
    processor_->reshape(context(), output_);
    follow_plan();
  }
  const int64_t header_bytes = std::ssize(header_);
  Owned<GstBuffer> buffer =
      pool_.acquire(header_bytes + value_bytes_, output_device_, header_bytes);
  if (header_bytes > 0) gst_buffer_fill(buffer.get(), 0, header_.data(), header_bytes);
  write(buffer.get());
  geometry_.apply(buffer.get());
  copy_metadata(buffer.get(), first);
  return buffer;
}

void Stream::write(GstBuffer* buffer) {
  // The last touches to some video formats are the CPU's.
  const bool on_gpu = execution_.backend == Backend::hip;
  const bool finishes = keeps_alpha_ || (output_.video && is_reordered(*output_.video));
  reader_.map(*frame_, on_gpu && !keeps_alpha_);
  if (operand_) operand_reader_.map(*operand_, on_gpu);
  const Mapping mapping(buffer, std::ssize(header_), value_bytes_, GST_MAP_WRITE,
                        on_gpu && !finishes);
  if (mapping.device() && output_.video && has_fourth_byte(*output_.video)) {
    mapping.device()->fill(mapping.data(), 0xFF, value_bytes_);
  }

  const auto with_other_streams = [&](const auto& body) {
    for (const std::optional<Frame>* frame : {&frame_, &operand_}) {
      for (size_t plane = 0; on_gpu && *frame && plane < Planes{}.size(); ++plane) {
        const auto& own = (*frame)->mappings[plane];
        if (own && own->device()) body(*own->device());
      }
    }
  };
  with_other_streams([&](Device& writer) { execution_.device->follow(writer); });
  processor_->operation().run(frame_->planes, operand_ ? operand_->planes : Planes{},
                              mapping.data());
  // Their memory may be written again as soon as the buffer is released.
  with_other_streams([&](Device& writer) { writer.follow(*execution_.device); });
  if (output_.video && !mapping.device()) {
    finish_video(*output_.video, keeps_alpha_ ? frame_->alpha : Alpha{}, mapping.data());
  }
}

void Stream::copy_metadata(GstBuffer* to, bool first) const {
  GstBuffer* from = input_buffer();
  gst_buffer_copy_into(
      to, from, static_cast<GstBufferCopyFlags>(GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS),
      0, -1);
  GST_BUFFER_FLAG_UNSET(to, GST_BUFFER_FLAG_GAP | (first ? 0 : GST_BUFFER_FLAG_DISCONT));
  gpointer state = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta(from, &state)) {
    // Tags say that a meta describes the picture or its memory, which the output does not keep.
    const gchar* const* tags = gst_meta_api_type_get_tags(meta->info->api);
    if ((tags != nullptr && tags[0] != nullptr) || meta->info->transform_func == nullptr) continue;
    if (reader_.input().video && is_geometry_meta(meta)) continue;
    GstMetaTransformCopy copy{FALSE, 0, static_cast<gsize>(-1)};
    meta->info->transform_func(to, meta, from, _gst_meta_transform_copy, &copy);
  }
}

Owned<GstBuffer> Stream::release_frame() {
  parts_ = 0;
  if (!frame_) return nullptr;
  Owned<GstBuffer> buffer = std::move(frame_->buffer);
  frame_.reset();
  return buffer;
}

void Stream::flush() {
  release_frame();
  if (processor_) processor_->flush();
}

std::optional<Backend> Stream::backend() const {
  return processor_ ? std::optional(processor_->operation().backend()) : std::nullopt;
}

std::optional<Statistics> Stream::statistics() const {
  return posts_ ? std::optional(processor_->operation().statistics()) : std::nullopt;
}

}  // namespace keel::gst
