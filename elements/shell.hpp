// What each of Keel's GObjects is, whatever its base class. No exception gets past a Shell's guard.
#pragma once

#include <atomic>

#include "elements/stream.hpp"

namespace keel::gst {

class Shell {
 public:
  Shell(GstElement* element, const ElementKind& kind) : element_(element), kind_(kind) {}

  [[nodiscard]] const ElementKind& kind() const { return kind_; }
  [[nodiscard]] const SharedSettings& settings() const { return settings_; }

  /// The negotiated state, which lasts until stop().
  Stream& stream() { return stream_ ? *stream_ : stream_.emplace(element_, kind_, settings_); }
  void stop() { stream_.reset(); }

  /// Returns what the body does or, once its exception is on the bus, `failure`.
  template <class Result, class Body>
  Result guard(Result failure, const Body& body) noexcept {
    try {
      return body();
    } catch (const std::bad_alloc&) {
      post_error("there is not enough memory for this frame and these properties");
    } catch (const std::exception& error) {
      post_error(error.what());
    }
    return failure;
  }

  /// Chooses the source pad's caps out of `allowed`, or else of all that downstream takes.
  Owned<GstCaps> negotiate(GstPad* source, const GstCaps* allowed = nullptr);
  /// Notifies active-backend if it has changed.
  void announce_backend();
  /// The stream's next output, with its statistics posted.
  Owned<GstBuffer> next(const GstSegment& segment);

  void set_property(GParamSpec* spec, const GValue* value) noexcept;
  void get_property(GParamSpec* spec, GValue* value) const noexcept;
  void publish_properties() noexcept;

 private:
  void post_error(const char* cause) const noexcept;

  GstElement* element_;
  const ElementKind& kind_;
  SharedSettings settings_;
  std::optional<Stream> stream_;
  std::atomic<const char*> active_backend_ = nullptr;
};

/// Adds the metadata, the properties and the pad templates.
void describe_class(GstElementClass* element_class, const ElementKind& kind, GType pad_type);

/// The running time of a timestamp; none outside a segment in time.
GstClockTime running_time(const GstSegment& segment, GstClockTime timestamp);

bool is_gap(GstBuffer* buffer);
void push_gap(GstPad* source, GstBuffer* buffer);

/// Tells upstream that it need not copy to get rid of strides or a crop.
void offer_metas(GstQuery* allocation);

/// Registers elements on one base class. `Own` has its GObject `parent`, a `shell` and a `state`,
/// and says what else the class and an instance need.
template <class Own>
class ShellType {
 public:
  static inline typename Own::ParentClass* base = nullptr;

  static Shell& shell_of(gpointer element) { return *static_cast<Own*>(element)->shell; }

  /// `kind` must live as long as the process.
  static bool add(GstPlugin* plugin, const ElementKind& kind, GType parent) {
    GType type = g_type_from_name(kind.type_name);
    if (type == 0) {
      GTypeInfo info{};
      info.class_size = sizeof(Class);
      info.class_init = init_class;
      info.class_data = &kind;
      info.instance_size = sizeof(Own);
      info.instance_init = init_instance;
      base = static_cast<Own::ParentClass*>(g_type_class_ref(parent));
      type = g_type_register_static(parent, kind.type_name, &info, {});
    }
    return gst_element_register(plugin, kind.name, GST_RANK_NONE, type) != FALSE;
  }

 private:
  struct Class {
    Own::ParentClass parent;
    const ElementKind* kind;
  };

  static void init_class(gpointer element_class, gpointer kind) {
    auto* own = static_cast<Class*>(element_class);
    own->kind = static_cast<const ElementKind*>(kind);
    GObjectClass* object = G_OBJECT_CLASS(element_class);
    object->set_property = [](GObject* self, guint, const GValue* value, GParamSpec* spec) {
      shell_of(self).set_property(spec, value);
    };
    object->get_property = [](GObject* self, guint, GValue* value, GParamSpec* spec) {
      shell_of(self).get_property(spec, value);
    };
    // GObject calls this once for all that a g_object_set has changed.
    object->dispatch_properties_changed = [](GObject* self, guint count, GParamSpec** specs) {
      if (count > 1 || (specs[0]->flags & G_PARAM_WRITABLE) != 0)
        shell_of(self).publish_properties();
      G_OBJECT_CLASS(base)->dispatch_properties_changed(self, count, specs);
    };
    object->finalize = [](GObject* self) {
      delete &shell_of(self);
      std::destroy_at(&reinterpret_cast<Own*>(self)->state);
      G_OBJECT_CLASS(base)->finalize(self);
    };
    Own::init_class(own->parent, *own->kind);
  }

  static void init_instance(GTypeInstance* instance, gpointer element_class) {
    auto* own = reinterpret_cast<Own*>(instance);
    own->shell = new Shell(GST_ELEMENT(instance), *static_cast<Class*>(element_class)->kind);
    std::construct_at(&own->state);
    own->init(GST_ELEMENT_CLASS(element_class));
  }
};

/// With one input, with a second one on request, and with .npy files as the input.
bool register_transform(GstPlugin* plugin, const ElementKind& kind);
bool register_aggregator(GstPlugin* plugin, const ElementKind& kind);
bool register_decoder(GstPlugin* plugin, const ElementKind& kind);

}  // namespace keel::gst
