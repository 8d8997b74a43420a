// Decides a source pad's output from an element's proposal, the properties and downstream's caps.
#pragma once

#include "elements/input.hpp"

namespace keel::gst {

/// What an element makes if nothing else is asked for.
struct Proposal {
  /// The result with its axes in the input's order, and its default type and quantization.
  View view;
  /// The default layout.
  std::string layout = view.layout;
  /// The letters of the axes whose size downstream may choose.
  std::string open_axes{};
  std::optional<ChannelOrder> order{};
  /// Whether downstream may choose the order, or ask for one channel three times.
  bool reorders = false;
  bool repeats_gray = false;
  bool prefers_video = false;
  /// Whether video that comes in goes out in the same format, if it can.
  bool keeps_format = true;
};

/// Float32 for integer input, and nchw for video.
Proposal propose_floats(const Input& input);

/// A result that is video if the input is.
Proposal propose_as_input(const Input& input, const View& result);

struct Output {
  Owned<GstCaps> caps;
  View view;
  std::optional<GstVideoInfo> video{};
  std::optional<ChannelOrder> order{};
  bool flexible = false;
  /// Whether a property or downstream gave the scale.
  bool has_scale = false;
};

/// Throws, naming both sides, if nothing that downstream takes can be made.
Output negotiate(const Proposal& proposal, const Settings& settings, const Input& input,
                 const GstCaps* downstream);

/// For flexible input, until its first buffer tells more.
Output negotiate_flexible(const Input& input, const GstCaps* downstream);

/// The "out-type" property's names: "auto" and then the types.
std::span<const char* const> out_type_names();

}  // namespace keel::gst
