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
  [[nodiscard]] const Input& input() const { return input_; }

  void set_caps(GstCaps* caps, const Settings& settings);
  /// Returns whether the input has changed.
  bool map(Frame& frame, const Settings& settings, bool settings_changed);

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

  Owned<GstCaps> caps_;
  /// Empty until caps or a buffer give it.
  std::optional<Arrangement> arrangement_;
  std::vector<Extent> extents_;
  /// From the red of a pixel to its alpha.
  std::optional<int64_t> alpha_offset_;
  Input input_;
};

}  // namespace keel::gst
