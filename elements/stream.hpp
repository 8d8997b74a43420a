#pragma once

#include "elements/pool.hpp"
#include "elements/processor.hpp"

namespace keel::gst {

/// The negotiated state of an element with one input, and the way of a frame through it.
/// Only the streaming thread uses it. Every call may throw.
class Stream {
 public:
  Stream(const ElementKind& kind, const SharedSettings& settings)
      : kind_(kind), shared_(settings) {}

  /// The source pad's caps for these sink caps.
  Owned<GstCaps> negotiate(GstCaps* upstream, Owned<GstCaps> downstream);

  /// Takes in a frame. Returns whether the source pad needs other caps for it.
  bool accept(Owned<GstBuffer> buffer, bool renegotiating);

  /// The number of outputs that the frame makes, once caps are settled.
  int64_t begin();
  [[nodiscard]] bool has_next() const { return part_ < parts_; }
  [[nodiscard]] bool is_at_first_part() const { return part_ == 0; }
  Owned<GstBuffer> next();

  [[nodiscard]] GstBuffer* input_buffer() const { return frame_ ? frame_->buffer.get() : nullptr; }
  Owned<GstBuffer> release_frame();
  void flush();

  [[nodiscard]] bool is_video() const { return reader_.input().video.has_value(); }
  [[nodiscard]] bool passes_through() const { return passes_through_; }
  [[nodiscard]] std::optional<Backend> backend() const;
  /// The last output's statistics, if they are to be posted.
  [[nodiscard]] std::optional<Statistics> statistics() const;

 private:
  [[nodiscard]] Context context() const { return {*settings_, reader_.input()}; }
  bool refresh_settings();
  void choose_output();
  void follow_plan();

  const ElementKind& kind_;
  const SharedSettings& shared_;
  std::shared_ptr<const Settings> settings_;
  Execution execution_;
  std::unique_ptr<Processor> processor_;
  bool passes_through_ = false;
  bool posts_ = false;

  InputReader reader_;
  Owned<GstCaps> downstream_;
  Output output_;
  int64_t output_bytes_ = 0;
  GeometryStamp geometry_;
  bool keeps_alpha_ = false;
  OutputPool pool_;

  std::optional<Frame> frame_;
  int64_t part_ = 0;
  int64_t parts_ = 0;
};

}  // namespace keel::gst
