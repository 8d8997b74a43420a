#pragma once

#include "elements/pool.hpp"
#include "elements/processor.hpp"

namespace keel::gst {

/// The negotiated state of an element, and the way of a frame through it.
/// Only the streaming thread uses it. Every call may throw.
class Stream {
 public:
  Stream(GstElement* element, const ElementKind& kind, const SharedSettings& settings)
      : element_(element), kind_(kind), shared_(settings) {}

  void set_input(GstCaps* caps);
  /// The source pad's caps, out of `allowed`. `peer` is what downstream takes, in its own order.
  Owned<GstCaps> negotiate(const GstCaps* allowed, const GstCaps* peer);

  /// The operand of the frames to come. It keeps the caps that it came with.
  void hold_operand(Owned<GstBuffer> buffer, GstCaps* caps);
  void drop_operand();
  [[nodiscard]] GstBuffer* operand() const { return operand_ ? operand_->buffer.get() : nullptr; }

  /// Takes in a frame. Returns whether the source pad needs other caps for it.
  bool accept(Owned<GstBuffer> buffer, bool renegotiating);

  /// The number of outputs that the frame makes, once caps are settled.
  int64_t begin();
  [[nodiscard]] bool has_next() const { return part_ < parts_; }
  /// With the frame's times, flags and untagged metas.
  Owned<GstBuffer> next();

  [[nodiscard]] GstBuffer* input_buffer() const { return frame_ ? frame_->buffer.get() : nullptr; }
  Owned<GstBuffer> release_frame();
  void flush();

  [[nodiscard]] bool passes_through() const { return passes_through_; }
  [[nodiscard]] std::optional<Backend> backend() const;
  /// The last output's statistics, if they are to be posted.
  [[nodiscard]] std::optional<Statistics> statistics() const;

 private:
  [[nodiscard]] Context context() const {
    return {*settings_, reader_.input(), operand_ ? &operand_reader_.input() : nullptr};
  }
  bool refresh_settings();
  void choose_execution();
  void choose_output();
  void follow_plan();
  void write(GstBuffer* buffer);
  void copy_metadata(GstBuffer* to, bool first) const;

  GstElement* element_;
  const ElementKind& kind_;
  const SharedSettings& shared_;
  std::shared_ptr<const Settings> settings_;
  Execution execution_;
  std::unique_ptr<Processor> processor_;
  bool passes_through_ = false;
  /// As it was when the output was chosen.
  bool passed_through_ = false;
  bool posts_ = false;

  InputReader reader_;
  InputReader operand_reader_{"operand"};
  std::optional<Frame> operand_;
  bool operand_changed_ = false;

  /// What downstream takes, in each kind of memory.
  Owned<GstCaps> host_caps_;
  Owned<GstCaps> device_caps_;
  bool device_named_ = false;
  bool device_wanted_ = false;
  Owned<GstCaps> source_caps_;
  Output output_;
  /// Null unless the output lies on it.
  std::shared_ptr<Device> output_device_;
  /// What stands before the values in each buffer.
  std::string header_;
  int64_t value_bytes_ = 0;
  GeometryStamp geometry_;
  bool keeps_alpha_ = false;
  OutputPool pool_;

  std::optional<Frame> frame_;
  int64_t part_ = 0;
  int64_t parts_ = 0;
};

}  // namespace keel::gst
