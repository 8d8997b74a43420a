#include "elements/registration.hpp"

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, keel, keel::gst::kPluginDescription,
                  keel::gst::register_elements, KEEL_VERSION, "MIT/X11", PACKAGE,
                  keel::gst::kPluginOrigin)
