// What the example applications share.
#pragma once

#include <gst/gst.h>

#include <functional>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>

namespace example {

/// A pipeline from a launch line. Text from users goes into properties, never into the line.
class Pipeline {
 public:
  explicit Pipeline(const char* description) {
    GError* error = nullptr;
    pipeline_ = gst_parse_launch_full(description, nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);
    if (pipeline_ == nullptr) throw_error(error);
  }
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() {
    gst_element_set_state(pipeline_, GST_STATE_NULL);
    gst_object_unref(pipeline_);
  }

  /// The pipeline keeps the element alive.
  GstElement* operator[](const char* name) const {
    GstElement* element = gst_bin_get_by_name(GST_BIN(pipeline_), name);
    gst_object_unref(element);
    return element;
  }

  /// Calls `watcher` on the streaming thread, with each buffer that passes a pad.
  using Watcher = std::function<void(GstPadProbeInfo*)>;
  void watch(const char* element, const char* pad_name, Watcher watcher) const {
    GstPad* pad = gst_element_get_static_pad((*this)[element], pad_name);
    gst_pad_add_probe(
        pad, GST_PAD_PROBE_TYPE_BUFFER,
        [](GstPad*, GstPadProbeInfo* info, gpointer own) {
          (*static_cast<Watcher*>(own))(info);
          return GST_PAD_PROBE_OK;
        },
        new Watcher(std::move(watcher)), [](gpointer own) { delete static_cast<Watcher*>(own); });
    gst_object_unref(pad);
  }

  /// Calls `taker` on the streaming thread, with each sample of an appsink that emits signals.
  void take(const char* sink, void (*taker)(GstSample*)) const {
    const auto pull = +[](GstElement* own, gpointer call) noexcept {
      GstSample* sample = nullptr;
      g_signal_emit_by_name(own, "pull-sample", &sample);
      if (sample == nullptr) return GST_FLOW_FLUSHING;
      reinterpret_cast<decltype(taker)>(call)(sample);
      gst_sample_unref(sample);
      return GST_FLOW_OK;
    };
    g_signal_connect((*this)[sink], "new-sample", G_CALLBACK(pull),
                     reinterpret_cast<gpointer>(taker));
  }

  /// Plays to the end, and throws the first error.
  void play(const std::function<void(const GstStructure*)>& on_statistics = {}) const {
    gst_element_set_state(pipeline_, GST_STATE_PLAYING);
    for (;;) {
      const std::unique_ptr<GstMessage, void (*)(GstMessage*)> message(
          gst_bus_timed_pop(GST_ELEMENT_BUS(pipeline_), GST_CLOCK_TIME_NONE),
          [](GstMessage* own) { gst_message_unref(own); });
      if (message->type == GST_MESSAGE_EOS) return;
      if (message->type == GST_MESSAGE_ERROR) {
        GError* error = nullptr;
        gst_message_parse_error(message.get(), &error, nullptr);
        throw_error(error);
      }
      if (on_statistics && gst_message_has_name(message.get(), "keel-stats")) {
        on_statistics(gst_message_get_structure(message.get()));
      }
    }
  }

 private:
  [[noreturn]] static void throw_error(GError* error) {
    const std::string text = error->message;
    g_error_free(error);
    throw std::runtime_error(text);
  }

  GstElement* pipeline_;
};

/// The exit status of `body`, with any error printed.
inline int run(const std::function<void()>& body) noexcept try {
  gst_init(nullptr, nullptr);
  body();
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return EXIT_FAILURE;
}

}  // namespace example
