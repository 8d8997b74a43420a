#pragma once

#include "elements/geometry_meta.hpp"
#include "elements/negotiation.hpp"
#include "keel/operation.hpp"

namespace keel::gst {

/// The settings and the input of a frame.
struct Context {
  const Settings& settings;
  const Input& input;
  /// Of the stream on an operand pad.
  const Input* operand;

  [[nodiscard]] bool posts_messages() const {
    return settings.is_on("post-messages") || settings.is_on("passthrough");
  }
};

/// All that is particular to an element: from settings and a description of the input to a plan.
class Processor {
 public:
  virtual ~Processor() = default;

  [[nodiscard]] virtual Operation& operation() = 0;
  [[nodiscard]] virtual Proposal propose(const Context& context) const = 0;
  virtual void reshape(const Context& context, const Output& output) = 0;

  /// Looks at a frame before it runs. Returns the number of buffers that it makes.
  virtual int64_t begin_frame(const Context& /*context*/, GstBuffer* /*buffer*/) { return 1; }

  /// Turns to one of those buffers, whose shape may change if it is flexible. Returns whether the
  /// plan is out of date.
  virtual bool select_part(int64_t /*part*/, Output& /*output*/) { return false; }

  /// Where the planned output comes from in a video frame.
  [[nodiscard]] virtual std::vector<GeometryItem> geometry(const Context& context,
                                                           const Output& output) const;

  /// Forgets earlier frames.
  virtual void flush() {}
};

inline constexpr Property kPostMessages{"post-messages", false,
                                        "Post a keel-stats message for each frame"};

/// An element, as the plugin registers it.
struct ElementKind {
  const char* name;
  const char* type_name;
  const char* title;
  const char* description;
  std::span<const Property> properties{};
  bool takes_yuv = false;
  /// Whether it has the passthrough property.
  bool passes_through = false;
  /// Whether a size that downstream names is asked of upstream, since the element cannot make it.
  bool keeps_size = false;
  /// Whether a side has .npy files in place of tensors.
  bool reads_npy = false;
  bool writes_npy = false;
  std::unique_ptr<Processor> (*create)(const Execution&);
};

template <class Derived>
std::unique_ptr<Processor> create(const Execution& execution) {
  return std::make_unique<Derived>(execution);
}

/// The whole of a picture, or a region of it, on the whole of the output.
std::vector<GeometryItem> plain_geometry(const Input& input, const std::optional<Rect>& region,
                                         const Output& output);

/// Refuses integer output of values of about 1, which would all round to 0 or so.
void check_has_scale(const Output& output, bool has_gain, std::string_view cause,
                     std::string_view gain);

}  // namespace keel::gst
