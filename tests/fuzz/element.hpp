// An element's Stream, without pads or threads.
#pragma once

#include "elements/caps_query.hpp"
#include "elements/elements.hpp"
#include "elements/stream.hpp"
#include "fuzz.hpp"
#include "keel/gst.hpp"

namespace keel::gst {

class FuzzedElement {
 public:
  explicit FuzzedElement(FuzzedDataProvider& data)
      : kind(*data.PickValueInArray(
            {&kNormalize, &kGroupNorm, &kMean, &kArith, &kDepthwise, &kNpyEncoder})) {
    [[maybe_unused]] static const bool kStarted =
        (gst_init(nullptr, nullptr), register_plugin(), true);
    element_.reset(GST_OBJECT(gst_object_ref_sink(gst_element_factory_make(kind.name, nullptr))));
    set("op", "add");
    set("operand", "1");
    set("weights", "1,2,3,4,5,6,7,8,9");
    stream.emplace(GST_ELEMENT(element_.get()), kind, settings_);
  }

  /// Does nothing if the element lacks the property, or GStreamer cannot read the value.
  void set(const char* property, const std::string& text) {
    GParamSpec* spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element_.get()), property);
    if (spec == nullptr) return;
    GValue value = G_VALUE_INIT;
    g_value_init(&value, spec->value_type);
    if (G_VALUE_HOLDS_STRING(&value)) g_value_set_string(&value, text.c_str());
    if (G_VALUE_HOLDS_STRING(&value) ||
        (gst_value_deserialize(&value, text.c_str()) && !g_param_value_validate(spec, &value))) {
      settings_.set(spec, &value);
    }
    settings_.publish();
    g_value_unset(&value);
  }

  /// Returns null where linking would fail.
  Owned<GstCaps> negotiate(GstCaps* upstream, GstCaps* downstream) {
    const Owned<GstCaps> allowed(
        gst_caps_intersect(downstream, template_caps(kind, GST_PAD_SRC).get()));
    if (gst_caps_is_empty(allowed.get()) ||
        !gst_caps_is_subset(upstream, template_caps(kind, GST_PAD_SINK).get()))
      return nullptr;
    gst_caps_unref(
        caps_across(kind, downstream, GST_PAD(GST_ELEMENT(element_.get())->sinkpads->data))
            .release());
    stream->set_input(upstream);
    Owned<GstCaps> caps = stream->negotiate(allowed.get(), downstream);
    require(gst_caps_is_fixed(caps.get()) &&
            (stream->passes_through() || gst_caps_can_intersect(caps.get(), downstream)));
    return caps;
  }

  void push(const std::string& bytes) {
    stream->accept(Owned<GstBuffer>(gst_buffer_new_memdup(bytes.data(), bytes.size())), false);
    if (stream->begin() > 0) require(gst_buffer_get_size(stream->next().get()) > 0);
  }

  const ElementKind& kind;

 private:
  Owned<GstObject> element_;
  SharedSettings settings_;

 public:
  std::optional<Stream> stream;
};

}  // namespace keel::gst
