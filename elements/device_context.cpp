#include "elements/device_context.hpp"

#include "keel/gst.hpp"
#include "keel/message.hpp"

namespace keel::gst {
namespace {

using Shared = std::shared_ptr<Device>;

GType boxed_type() {
  static const GType kType = g_boxed_type_register_static(
      "GstKeelDevice",
      [](gpointer own) -> gpointer {
        return new (std::nothrow) Shared(*static_cast<Shared*>(own));
      },
      [](gpointer own) { delete static_cast<Shared*>(own); });
  return kType;
}

std::string context_type(int id) { return concat("keel.hip.device.", id); }

Owned<GstContext> to_context(const Shared& device, bool persistent) {
  Owned<GstContext> context(gst_context_new(context_type(device->id()).c_str(), persistent));
  gst_structure_set(gst_context_writable_structure(context.get()), "device", boxed_type(), &device,
                    nullptr);
  return context;
}

Shared own_device(GstElement* element, const std::string& type) {
  const Owned<GstContext> context(gst_element_get_context(element, type.c_str()));
  const GValue* value =
      context ? gst_structure_get_value(gst_context_get_structure(context.get()), "device")
              : nullptr;
  if (value == nullptr || !G_VALUE_HOLDS(value, boxed_type())) return nullptr;
  return *static_cast<const Shared*>(g_value_get_boxed(value));
}

}  // namespace

Shared shared_device(GstElement* element, int id) {
  const std::string type = context_type(id);
  if (Shared device = own_device(element, type)) return device;
  gst_element_post_message(element,
                           gst_message_new_need_context(GST_OBJECT(element), type.c_str()));
  if (Shared device = own_device(element, type)) return device;

  Shared device = Device::open(id);
  Owned<GstContext> context = to_context(device, false);
  gst_element_set_context(element, context.get());
  gst_element_post_message(element,
                           gst_message_new_have_context(GST_OBJECT(element), context.release()));
  return device;
}

void set_device(GstElement* pipeline, const Shared& device) {
  if (!device) fail("set_device needs a device, from Device::open");
  gst_element_set_context(pipeline, to_context(device, true).get());
}

}  // namespace keel::gst
