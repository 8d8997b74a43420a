#pragma once

#include "elements/mapping.hpp"
#include "elements/properties.hpp"
#include "elements/video_format.hpp"
#include "keel/geometry.hpp"

namespace keel::gst {

/// What arrives on a sink pad, as far as caps, properties and the last buffer have told.
struct Input {
  Source source;
  /// The dense tensor of the picture or the values; no shape before the first flexible buffer.
  View view;
  /// Where the picture starts in the source, which for YUV starts on a chroma sample.
  int64_t left = 0;
  int64_t top = 0;
  std::optional<GstVideoInfo> video;
  std::optional<ChannelOrder> order;
  bool flexible = false;
  /// The GPU, if the caps are of device memory.
  std::optional<int> device_id;
  int rate_numerator = 0;
  int rate_denominator = 1;

  [[nodiscard]] bool is_known() const { return !view.shape.empty(); }

  /// A region of the picture, or all of it, in the source's coordinates.
  [[nodiscard]] std::optional<Rect> in_source(const std::optional<Rect>& region) const;
};

/// A buffer, mapped for reading.
struct Frame {
  Owned<GstBuffer> buffer;
  std::array<std::optional<Mapping>, 3> mappings;
  Planes planes{};
  Alpha alpha;
};

/// Follows a sink pad's stream. Describing costs nothing while nothing changes.
class InputReader {
 public:
  /// The properties that describe the stream start with `prefix`.
  explicit InputReader(const char* prefix = "in") : prefix_(prefix) {}

  [[nodiscard]] const Input& input() const { return input_; }
  [[nodiscard]] GstCaps* caps() const { return caps_.get(); }
  [[nodiscard]] bool has_caps(const GstCaps* caps) const {
    return caps_ && caps != nullptr && gst_caps_is_strictly_equal(caps, caps_.get());
  }

  void set_caps(GstCaps* caps, const Settings& settings);
  /// Reads what a buffer says about itself. Returns whether the input has changed.
  bool inspect(GstBuffer* buffer, const Settings& settings, bool settings_changed);
  /// Maps the frame that was inspected last. With `on_device`, device memory stays there.
  void map(Frame& frame, bool on_device) const;

 private:
  /// What a buffer says about itself.
  struct Arrangement {
    Rect picture;
    std::array<gsize, GST_VIDEO_MAX_PLANES> offsets{};
    std::array<gint, GST_VIDEO_MAX_PLANES> strides{};
    std::array<std::byte, 128> header{};

    bool operator==(const Arrangement&) const = default;
  };

  /// The bytes of a buffer that hold a plane.
  struct Extent {
    int64_t first;
    int64_t size;
  };

  [[nodiscard]] Arrangement arrangement_of(GstBuffer* buffer) const;
  void describe(const Settings& settings);
  void describe_video_frame(const Arrangement& arrangement);
  void describe_values(const Settings& settings);
  void check_size(GstBuffer* buffer) const;

  const char* prefix_;
  Owned<GstCaps> caps_;
  /// Empty until caps or a buffer give it.
  std::optional<Arrangement> arrangement_;
  std::vector<Extent> extents_;
  /// From the red of a pixel to its alpha.
  std::optional<int64_t> alpha_offset_;
  Input input_;
};

}  // namespace keel::gst
