#pragma once

#include <gst/gst.h>

#include "keel/error.hpp"

namespace keel::gst {

inline constexpr const char* kPluginDescription =
    "Normalized, quantized tensors from frames and feature maps";
inline constexpr const char* kPluginOrigin = "Unknown package origin";

/// The door of the plugin, which is the only caller outside this library.
KEEL_API gboolean register_elements(GstPlugin* plugin);

}  // namespace keel::gst
