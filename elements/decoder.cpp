// The element around an NpyParser, whose arrays are a Stream's input.
#include "elements/caps_query.hpp"
#include "elements/npy_parser.hpp"
#include "elements/shell.hpp"
#include "elements/tensor_format.hpp"

namespace keel::gst {
namespace {

struct Decoder {
  using ParentClass = GstElementClass;

  struct State {
    GstPad* sink = nullptr;
    GstPad* source = nullptr;
    std::optional<NpyParser> parser;
    /// The buffer in which the current file began, for its times.
    Owned<GstBuffer> first;
    std::optional<View> view;
    bool owes_segment = true;
  };

  static void init_class(ParentClass& own, const ElementKind& kind);
  void init(GstElementClass* own);

  GstElement parent;
  Shell* shell;
  State state;
};

using Self = ShellType<Decoder>;

Decoder::State& state_of(gpointer element) { return static_cast<Decoder*>(element)->state; }

/// A file says nothing of its meaning, so that is what downstream says, unless a property does.
Owned<GstCaps> caps_of_file(const Decoder::State& state, const View& view,
                            const Settings& settings) {
  Owned<GstCaps> caps = static_caps(view);
  const auto adopt = [&](const Owned<GstCaps>& from, const char* field) {
    if (!from || gst_caps_get_size(from.get()) == 0) return;
    const GValue* value = gst_structure_get_value(gst_caps_get_structure(from.get(), 0), field);
    if (value != nullptr && gst_value_is_fixed(value)) gst_caps_set_value(caps.get(), field, value);
  };
  adopt(Owned<GstCaps>(gst_pad_get_current_caps(state.sink)), "framerate");
  const Owned<GstCaps> downstream(gst_pad_peer_query_caps(state.source, nullptr));
  for (const char* field : {"layout", "scale", "zero-point", "channel-order"}) {
    if (!settings.has(concat("in-", field))) adopt(downstream, field);
  }
  return caps;
}

void push_segment(const Decoder::State& state) {
  Owned<GstEvent> event(gst_pad_get_sticky_event(state.sink, GST_EVENT_SEGMENT, 0));
  GstSegment segment{};
  if (event) gst_event_copy_segment(event.get(), &segment);
  if (segment.format != GST_FORMAT_TIME) {
    gst_segment_init(&segment, GST_FORMAT_TIME);
    event.reset(gst_event_new_segment(&segment));
  }
  gst_pad_push_event(state.source, event.release());
}

GstFlowReturn push_array(Shell& shell, Decoder::State& state, NpyParser::Array array) {
  Stream& stream = shell.stream();
  const bool renegotiates = gst_pad_check_reconfigure(state.source) || array.view != state.view;
  state.view.reset();
  if (renegotiates)
    stream.set_input(caps_of_file(state, array.view, *shell.settings().snapshot()).get());
  gst_buffer_copy_into(
      array.buffer.get(), state.first.get(),
      static_cast<GstBufferCopyFlags>(GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS), 0, -1);
  state.first.reset();
  if (stream.accept(std::move(array.buffer), renegotiates)) {
    gst_pad_set_caps(state.source, shell.negotiate(state.source).get());
  }
  state.view = array.view;
  shell.announce_backend();
  if (std::exchange(state.owes_segment, false)) push_segment(state);
  stream.begin();
  Owned<GstBuffer> output = shell.next({});
  stream.release_frame();
  return gst_pad_push(state.source, output.release());
}

GstFlowReturn chain(GstPad* /*pad*/, GstObject* element, GstBuffer* given) {
  const Owned<GstBuffer> buffer(given);
  const auto size = static_cast<int64_t>(gst_buffer_get_size(given));
  if (size == 0) return GST_FLOW_OK;
  Shell& shell = Self::shell_of(element);
  return shell.guard(GST_FLOW_ERROR, [&] {
    Decoder::State& state = state_of(element);
    if (!state.parser) state.parser.emplace();
    const Mapping mapping(given, 0, size, GST_MAP_READ);
    std::span<const std::byte> bytes(mapping.data(), size);
    GstFlowReturn flow = GST_FLOW_OK;
    while (!bytes.empty() && flow == GST_FLOW_OK) {
      if (state.parser->is_between_files()) state.first.reset(gst_buffer_ref(given));
      if (auto array = state.parser->feed(bytes))
        flow = push_array(shell, state, std::move(*array));
    }
    return flow;
  });
}

gboolean sink_event(GstPad* pad, GstObject* element, GstEvent* given) {
  Owned<GstEvent> event(given);
  Decoder::State& state = state_of(element);
  const GstEventType type = GST_EVENT_TYPE(given);
  if (type == GST_EVENT_CAPS) return state.view.reset(), TRUE;
  if (type == GST_EVENT_SEGMENT) return state.owes_segment = true, TRUE;
  if (type == GST_EVENT_FLUSH_STOP) state.parser.reset();
  if (type == GST_EVENT_EOS) {
    Self::shell_of(element).guard(false, [&] {
      if (!state.parser && !gst_pad_has_current_caps(state.source)) state.parser.emplace();
      if (state.parser) state.parser->check_end();
      return true;
    });
  }
  return gst_pad_event_default(pad, element, event.release());
}

GstStateChangeReturn change_state(GstElement* element, GstStateChange change) {
  const GstStateChangeReturn result = Self::base->change_state(element, change);
  if (change == GST_STATE_CHANGE_PAUSED_TO_READY) {
    Decoder::State& state = state_of(element);
    Self::shell_of(element).stop();
    state.parser.reset();
    state.first.reset();
    state.view.reset();
  }
  return result;
}

void Decoder::init_class(ParentClass& own, const ElementKind& kind) {
  describe_class(&own, kind, GST_TYPE_PAD);
  own.change_state = change_state;
}

void Decoder::init(GstElementClass* own) {
  state.sink = gst_pad_new_from_template(gst_element_class_get_pad_template(own, "sink"), "sink");
  state.source = gst_pad_new_from_template(gst_element_class_get_pad_template(own, "src"), "src");
  gst_pad_set_chain_function(state.sink, chain);
  gst_pad_set_event_function(state.sink, sink_event);
  gst_element_add_pad(&parent, state.sink);
  gst_element_add_pad(&parent, state.source);
}

}  // namespace

bool register_decoder(GstPlugin* plugin, const ElementKind& kind) {
  return Self::add(plugin, kind, GST_TYPE_ELEMENT);
}

}  // namespace keel::gst
