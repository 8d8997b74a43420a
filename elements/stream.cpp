#include "elements/stream.hpp"

#include "elements/tensor_format.hpp"

namespace keel::gst {

Owned<GstCaps> Stream::negotiate(GstCaps* upstream, Owned<GstCaps> downstream) {
  // A frame that waits for these caps keeps the settings that it was read with.
  if (!frame_) refresh_settings();
  reader_.set_caps(upstream, *settings_);
  downstream_ = passes_through_ ? Owned<GstCaps>(gst_caps_from_string("other/tensors"))
                                : std::move(downstream);
  choose_output();
  return Owned<GstCaps>(gst_caps_ref(passes_through_ ? upstream : output_.caps.get()));
}

bool Stream::accept(Owned<GstBuffer> buffer, bool renegotiating) {
  release_frame();
  frame_.emplace().buffer = std::move(buffer);
  const bool passed_through = passes_through_;
  const bool settings_changed = refresh_settings();
  if (!reader_.map(*frame_, *settings_, settings_changed) && output_.caps) return false;
  if (renegotiating || passes_through_ != passed_through || !output_.caps) return true;
  const Owned<GstCaps> before = std::move(output_.caps);
  choose_output();
  return !passes_through_ && !gst_caps_is_strictly_equal(before.get(), output_.caps.get());
}

bool Stream::refresh_settings() {
  auto settings = shared_.snapshot();
  if (settings == settings_) return false;
  Execution execution;
  settings->read("backend", execution.backend);
  settings->read("n-threads", execution.threads);
  if (!processor_ || execution != execution_) processor_ = kind_.create(execution);
  execution_ = execution;
  settings_ = std::move(settings);
  passes_through_ = settings_->is_on("passthrough");
  posts_ = context().posts_messages();
  return true;
}

void Stream::choose_output() {
  output_ = {};
  const Input& input = reader_.input();
  if (!input.is_known()) {
    output_ = negotiate_flexible(input, downstream_.get());
    return;
  }
  Output output =
      gst::negotiate(processor_->propose(context()), *settings_, input, downstream_.get());
  // Planning now refuses bad properties at negotiation, and not at the first frame.
  processor_->reshape(context(), output);
  output_ = std::move(output);
  follow_plan();
}

/// Works out what goes with the processor's plan.
void Stream::follow_plan() {
  const Input& input = reader_.input();
  const View& view = output_.view;
  output_bytes_ = output_.video
                      ? static_cast<int64_t>(output_.video->size)
                      : dense_bytes(view.type, view.shape) + (output_.flexible ? kHeaderBytes : 0);
  auto items = input.video ? processor_->geometry(context(), output_) : std::vector<GeometryItem>{};
  const Rect canvas{0, 0, size_on(view, 'w'), size_on(view, 'h')};
  const Rect picture{0, 0, size_on(input.view, 'w'), size_on(input.view, 'h')};
  keeps_alpha_ =
      canvas == picture && !items.empty() && items.front().placement == Placement{canvas, canvas};
  geometry_.set(std::move(items));
}

int64_t Stream::begin() {
  part_ = 0;
  parts_ = processor_->begin_frame(context(), input_buffer());
  return parts_;
}

Owned<GstBuffer> Stream::next() {
  if (processor_->select_part(part_++, output_)) {
    processor_->reshape(context(), output_);
    follow_plan();
  }
  Owned<GstBuffer> buffer = pool_.acquire(output_bytes_);
  {
    const Mapping mapping(buffer.get(), 0, output_bytes_, GST_MAP_WRITE);
    std::byte* data = mapping.data();
    if (output_.flexible) {
      write_header(output_.view, std::span<std::byte, kHeaderBytes>(data, kHeaderBytes));
      data += kHeaderBytes;
    }
    processor_->operation().run(frame_->planes, data);
    if (output_.video) finish_video(*output_.video, keeps_alpha_ ? frame_->alpha : Alpha{}, data);
  }
  geometry_.apply(buffer.get());
  return buffer;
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
