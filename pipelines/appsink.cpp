// A detector's input in an application, and a box of the model's mapped back to the picture.
// The elements are linked in, so it needs no installed plugin.
#include <keel/gst.hpp>
#include <keel/message.hpp>

#include "application.hpp"

int main() {
  return example::run([] {
    keel::gst::register_plugin();
    const example::Pipeline pipeline(
        "videotestsrc num-buffers=3 pattern=white ! video/x-raw,format=NV12,width=1920,height=1080 "
        "! "
        "keelnormalize preset=unit fit=letterbox ! appsink name=model sync=false "
        "emit-signals=true");
    GstCaps* caps = keel::gst::caps_for({keel::Type::float32, {1, 3, 640, 640}, "nchw"});
    g_object_set(pipeline["model"], "caps", caps, nullptr);
    gst_caps_unref(caps);

    pipeline.take("model", [](GstSample* sample) {
      const keel::gst::MappedSample tensor(sample);
      const float centre = static_cast<const float*>(tensor.data())[320 * 640 + 320];
      const keel::gst::Bounds box =
          keel::gst::to_picture(gst_sample_get_buffer(sample), {160, 140, 320, 360});
      std::cout << keel::concat(tensor.view().shape) << ", centre " << centre << ", box " << box.x
                << ' ' << box.y << ' ' << box.width << ' ' << box.height << '\n';
    });
    pipeline.play();
  });
}
