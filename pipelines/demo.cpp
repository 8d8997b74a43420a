// Keel's main job on a picture or a clip: decoded frames to a classifier's input.
//
//   keel-demo INPUT PICTURE.png
#include <array>
#include <chrono>
#include <print>

#include "application.hpp"

namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// videoconvert lets the formats that Keel takes through untouched.
#define DECODE "filesrc name=file ! decodebin ! videoconvert ! "
#define NORMALIZE                                                           \
  "keelnormalize name=keel preset=imagenet fit=crop crop-fraction=0.875 ! " \
  "other/tensors,dimensions=224:224:3:1"

void measure(const char* input) {
  const example::Pipeline pipeline(DECODE NORMALIZE " ! keelmean post-messages=true ! fakesink");
  g_object_set(pipeline["file"], "location", input, nullptr);
  Clock::time_point entered;
  Seconds in_keel{};
  pipeline.watch("keel", "sink", [&](GstPadProbeInfo*) { entered = Clock::now(); });
  pipeline.watch("keel", "src", [&](GstPadProbeInfo*) { in_keel += Clock::now() - entered; });

  int frames = 0;
  std::array<double, 3> sums{};
  const auto start = Clock::now();
  pipeline.play([&](const GstStructure* statistics) {
    ++frames;
    const GValue* means = gst_structure_get_value(statistics, "mean");
    for (guint channel = 0; channel < sums.size(); ++channel) {
      sums[channel] += g_value_get_double(gst_value_array_get_value(means, channel));
    }
  });
  const Seconds elapsed = Clock::now() - start;
  if (frames == 0) throw std::runtime_error(std::string(input) + " has no frames");

  gchar* backend = nullptr;
  g_object_get(pipeline["keel"], "active-backend", &backend, nullptr);
  std::println("backend:  {}", backend);
  std::println("frames:   {}, each to float32 (1, 3, 224, 224)", frames);
  std::println("speed:    {:.0f} frames/s in keelnormalize, {:.0f} with decoding",
               frames / in_keel.count(), frames / elapsed.count());
  std::println("means:    R {:.3f}, G {:.3f}, B {:.3f} (0 is ImageNet's average colour)",
               sums[0] / frames, sums[1] / frames, sums[2] / frames);
  g_free(backend);
}

/// The first frame on the left, and on the right what the model sees.
void draw(const char* input, const char* picture) {
  const example::Pipeline pipeline(
      "compositor name=both sink_1::xpos=448 ! videoconvert ! pngenc snapshot=true ! filesink "
      "name=picture " DECODE
      "tee name=frame "
      "frame. ! queue ! keelnormalize mean=0 fit=letterbox filter=area ! "
      "video/x-raw,format=RGB,width=448,height=448 ! both.sink_0 "
      "frame. ! queue ! " NORMALIZE
      " ! "
      "keelnormalize preset=contrast filter=nearest ! video/x-raw,format=RGB,width=448,height=448 "
      "! both.sink_1");
  g_object_set(pipeline["file"], "location", input, nullptr);
  g_object_set(pipeline["picture"], "location", picture, nullptr);
  pipeline.play();
  std::cout << "picture:  " << picture << " (the first frame, and its tensor)\n";
}

}  // namespace

int main(int count, char** arguments) {
  return example::run([&] {
    if (count != 3) throw std::runtime_error("usage: keel-demo INPUT PICTURE.png");
    measure(arguments[1]);
    draw(arguments[1], arguments[2]);
  });
}
