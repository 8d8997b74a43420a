#pragma once

#include <gst/check/gstharness.h>
#include <gst/video/video.h>

#include "elements/owners.hpp"
#include "support/backend.hpp"
#include "support/picture.hpp"

namespace keel::test {

using gst::Owned;
using Buffer = Owned<GstBuffer>;

inline constexpr const char* kNoError = "(no error)";

/// The text of the first error, unless the end of the stream comes before it.
std::string first_error(GstBus* bus, GstClockTime wait = 0);

/// An output buffer with the caps that it came under.
struct Sample {
  Buffer buffer;
  Owned<GstCaps> caps;

  [[nodiscard]] std::string field(const char* name) const;
  [[nodiscard]] std::vector<uint8_t> bytes() const;
  /// Of a static tensor, or an .npy file.
  [[nodiscard]] View view() const;
  [[nodiscard]] Values stored() const;
  /// Of a video frame: the components, alpha too.
  [[nodiscard]] Picture picture() const;
  [[nodiscard]] std::vector<double> geometry(const char* name) const;
};

/// An element between two test pads, with a bus.
class Harness {
 public:
  /// `description` is an element and its properties, as on a launch line.
  explicit Harness(const std::string& description, const std::string& downstream = "ANY");
  Harness(const Harness&) = delete;
  Harness& operator=(const Harness&) = delete;
  ~Harness();

  [[nodiscard]] GstElement* element() const { return harness->element; }
  void set(const char* property, const std::string& value) const;
  /// For keelnpydec, the caps of a tensor say which header each buffer gets.
  void set_caps(const std::string& caps) const;
  /// Returns when the element has dealt with the buffer, also if it has a thread of its own.
  GstFlowReturn push(Buffer buffer) const;  // NOLINT(modernize-use-nodiscard)
  [[nodiscard]] std::optional<Sample> try_pull() const;

  /// Pushes, and requires one output.
  Sample process(Buffer buffer) const;                           // NOLINT(modernize-use-nodiscard)
  Sample process(const std::string& caps, Buffer buffer) const;  // NOLINT(modernize-use-nodiscard)

  /// The text of the first error on the bus.
  [[nodiscard]] std::string error() const;
  [[nodiscard]] Owned<GstStructure> statistics() const;
  /// Pushes, and checks that nothing comes out but an error with the element's name and the words.
  void check_refuses(const std::string& caps, Buffer buffer, std::vector<std::string> words) const;

  GstHarness* harness;

 private:
  [[nodiscard]] bool is(const char* factory) const;

  GstBus* bus_;
  mutable std::string npy_header_;
};

/// A whole pipeline, whose errors fail the test.
class Pipeline {
 public:
  explicit Pipeline(const std::string& description);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  /// The pipeline keeps the element alive.
  GstElement* operator[](const char* name) const;
  /// The next buffer of the appsink named "out"; none at the end of the stream.
  [[nodiscard]] std::optional<Sample> pull() const;
  /// Waits until a change of state is over, as an application must before it seeks or makes
  /// another.
  void settle() const;
  /// Plays, and pulls to the end.
  [[nodiscard]] std::vector<Sample> play() const;
  [[nodiscard]] std::string backend_of(const char* name) const;

  GstElement* element;
};

Buffer buffer_of(const std::vector<uint8_t>& bytes);
Buffer buffer_of(const Values& stored, Type type);
Buffer zeros(size_t size);
Buffer timed(Buffer buffer, double seconds);

std::string tensor_caps(const View& view);
std::string video_caps(const std::string& format, int width, int height);
inline const std::string kFlexible = "other/tensors,format=flexible,framerate=30/1";

/// The 32 words of a flexible header.
std::vector<uint32_t> header_of(const View& view);
Buffer flexible_buffer(const std::vector<uint32_t>& header, const std::vector<uint8_t>& data);

std::vector<double> numbers_of(const GstStructure* structure, const char* field);

/// Random components, in a frame of any format.
struct VideoFrame {
  VideoFrame(const std::string& format, int width, int height, Random& random);

  /// With the default arrangement, and no meta.
  [[nodiscard]] Buffer buffer() const;
  /// With a video meta, a memory for each plane, and `padding` bytes of 0xFF between rows.
  [[nodiscard]] Buffer buffer_with_meta(int padding, bool upside_down = false) const;
  /// Without alpha.
  [[nodiscard]] Picture colours() const;

  std::string caps;
  GstVideoInfo info{};
  Picture components;
};

}  // namespace keel::test
