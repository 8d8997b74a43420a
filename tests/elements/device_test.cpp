// Tensors that stay on the GPU. This suite runs only with the hip backend.
#include <set>

#include "elements/every_element.hpp"
#include "keel/gst.hpp"

namespace keel::test {
namespace {

const std::string kOnDevice = "other/tensors(memory:KeelHIP)";

/// With text before and after each of three elements.
std::string chain(const std::string& head, const std::string& middle = "",
                  const std::string& tail = "") {
  return concat(
      "videotestsrc num-buffers=12 pattern=ball ! ", video_caps("NV12", 64, 48),
      " ! keelnormalize name=a preset=imagenet out-width=20 out-height=20 fit=letterbox ", head,
      " ! ", middle,
      " keelgroupnorm name=b activation=silu ! queue ! keelarith name=c op=mul operand=1,2,3 ! ",
      tail, " appsink name=out sync=false");
}

bool is_on_device(const Sample& sample) {
  return gst_caps_features_contains(gst_caps_get_features(sample.caps.get(), 0),
                                    "memory:KeelHIP") != FALSE;
}

void check_like_the_cpu(const std::vector<Sample>& samples) {
  const Pipeline on_cpu(chain(""));
  const std::vector<Sample> expected = on_cpu.play();
  BOOST_CHECK_EQUAL(on_cpu.backend_of("a"), name(available_backends().back()));
  BOOST_REQUIRE_EQUAL(samples.size(), expected.size());
  for (size_t at = 0; at < samples.size(); ++at)
    check_close(samples[at].stored(), samples[at].view(), expected[at].stored(), 0.02);
}

/// The launcher fails the calls of this kind while it lives.
struct Failing {
  explicit Failing(const char* kind) { setenv("KEEL_TEST_FAIL", kind, 1); }
  ~Failing() { unsetenv("KEEL_TEST_FAIL"); }
};

boost::test_tools::assertion_result on_the_launcher(boost::unit_test::test_unit_id /*test*/) {
  return std::getenv("KEEL_TEST_WAVEFRONT") != nullptr;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(device)

BOOST_AUTO_TEST_CASE(a_chain_of_three_uploads_and_downloads_once_for_each_frame) {
  const Pipeline pipeline(chain("backend=hip"));
  const auto device = Device::open();
  gst::set_device(pipeline.element, device);
  const std::vector<Sample> samples = pipeline.play();
  const Device::Transfers twelve = device->transfers();
  check_like_the_cpu(samples);
  BOOST_CHECK(!is_on_device(samples.at(0)));
  BOOST_CHECK_EQUAL(twelve.downloads, 12);

  // Planning uploads tables too, but as many for a longer stream.
  std::string longer = chain("backend=hip");
  const Pipeline second(longer.replace(longer.find("=12"), 3, "=30"));
  gst::set_device(second.element, device);
  BOOST_CHECK_EQUAL(second.play().size(), 30);
  BOOST_CHECK_EQUAL(device->transfers().uploads - 2 * twelve.uploads, 30 - 12);
}

BOOST_AUTO_TEST_CASE(one_property_or_one_capsfilter_puts_the_chain_on_the_gpu) {
  for (const std::string& line :
       {chain("backend=hip"), chain("", kOnDevice + " !"), chain("", "", kOnDevice + " !")}) {
    const Pipeline pipeline(line);
    check_like_the_cpu(pipeline.play());
    for (const char* element : {"a", "b", "c"})
      BOOST_CHECK_MESSAGE(pipeline.backend_of(element) == "hip", element << " in " << line);
  }
}

BOOST_AUTO_TEST_CASE(the_elements_of_a_pipeline_share_one_stream) {
  const Pipeline pipeline(chain("backend=hip", "", kOnDevice + " !"));
  const std::vector<Sample> samples = pipeline.play();
  std::set<std::string> devices;
  for (const char* element : {"a", "b", "c"}) {
    const Owned<GstContext> context(
        gst_element_get_context(pipeline[element], "keel.hip.device.0"));
    BOOST_REQUIRE(context);
    devices.insert(concat(context.get()));
  }
  BOOST_CHECK_EQUAL(devices.size(), 1);
}

BOOST_AUTO_TEST_CASE(elements_on_streams_of_their_own_and_on_the_cpu_read_the_right_bytes) {
  Random random(1);
  const View view{Type::uint8, {1, 9, 9, 3}, "nhwc"};
  const Harness writer("keelarith op=add operand=1", kOnDevice);
  for (const std::string backend : {"hip", "scalar"}) {
    const Harness reader("keelarith op=sub operand=1 backend=" + backend);
    for (int frame = 0; frame < 4; ++frame) {
      const Values values(cv::min(random.stored(view), 254));
      Sample middle = writer.process(tensor_caps(view), buffer_of(values, view.type));
      BOOST_REQUIRE(is_on_device(middle));
      reader.set_caps(Owned<gchar>(gst_caps_to_string(middle.caps.get())).get());
      reader.push(std::move(middle.buffer));
      check_equal(reader.try_pull().value().stored(), values);
    }
  }
}

BOOST_AUTO_TEST_CASE(video_and_flexible_tensors_in_device_memory_map_as_on_the_host) {
  Random random(2);
  const std::string element = "keelarith op=max operand=50";
  const Harness harness(element, "video/x-raw(memory:KeelHIP)");
  for (const std::string& format : kRgbFormats) {
    const VideoFrame frame(format, 5, 3, random);
    const Sample sample = harness.process(frame.caps, frame.buffer());
    BOOST_CHECK(is_on_device(sample));
    BOOST_CHECK_MESSAGE(
        sample.bytes() == Harness(element).process(frame.caps, frame.buffer()).bytes(), format);
  }
  const Harness flexible(element, kOnDevice + ",format=flexible");
  for (const int64_t size : {40, 7, 30}) {
    const View view{Type::uint8, {size}};
    const auto make_buffer = [&] {
      return flexible_buffer(header_of(view), std::vector<uint8_t>(size, 3));
    };
    BOOST_CHECK(flexible.process(kFlexible, make_buffer()).bytes() ==
                Harness(element).process(kFlexible, make_buffer()).bytes());
  }
}

BOOST_AUTO_TEST_CASE(an_application_passes_and_gets_device_pointers_on_its_own_stream) {
  const auto own = Device::open();
  const auto device = Device::open(0, own->stream());
  const View view{Type::uint8, {4}};
  std::array<uint8_t, 4> bytes{1, 2, 3, 4};
  const auto memory = own->allocate(4);
  own->upload(memory.get(), bytes.data(), 4);

  const Harness harness("keelarith op=mul operand=2 backend=auto", kOnDevice);
  gst::set_device(harness.element(), device);
  const Owned<GstCaps> caps(gst::caps_for(view, true));
  const Sample sample = harness.process(Owned<gchar>(gst_caps_to_string(caps.get())).get(),
                                        Buffer(gst::wrap_device_memory(device, memory, 4)));
  GstSample* whole = gst_sample_new(sample.buffer.get(), sample.caps.get(), nullptr, nullptr);
  const gst::MappedSample mapped(whole, true);
  gst_sample_unref(whole);
  BOOST_CHECK(mapped.device() == device);

  Arith add({.device = device});
  add.reshape({Arith::Op::add}, view, view, view);
  const auto sum = own->allocate(4);
  add.run(mapped.data(), memory.get(), sum.get());
  BOOST_CHECK_EQUAL(device->transfers().downloads, 0);
  own->download(bytes.data(), sum.get(), 4);
  own->finish();
  BOOST_CHECK(bytes == (std::array<uint8_t, 4>{3, 6, 9, 12}));
}

BOOST_AUTO_TEST_CASE(a_chain_follows_its_head_to_another_gpu,
                     *boost::unit_test::precondition(on_the_launcher)) {
  const Pipeline pipeline(chain("backend=hip device-id=1", "", kOnDevice + " !"));
  BOOST_CHECK_EQUAL(pipeline.play().at(0).field("device-id"), "1");
  const Sample sample =
      Harness("keelmean device-id=1", kOnDevice).process(tensor_caps({Type::uint8, {2}}), zeros(2));
  Harness("keelmean device-id=0")
      .check_refuses(Owned<gchar>(gst_caps_to_string(sample.caps.get())).get(),
                     Buffer(gst_buffer_ref(sample.buffer.get())), {"GPU 1", "device-id is 0"});
}

BOOST_AUTO_TEST_CASE(a_failed_allocation_or_launch_is_an_error_and_no_stale_output,
                     *boost::unit_test::precondition(on_the_launcher)) {
  for_elements(kMakesCaps, [](const std::string& element) {
    for (const auto& [kind, word] :
         {std::pair{"allocate", "out of memory"}, {"launch", "start a kernel"}}) {
      for (const std::string& downstream : {kOnDevice, kNoVideo}) {
        const Harness harness(element, downstream);
        harness.process(tensor_caps({Type::uint8, {1, 2, 2, 3}, "nhwc"}), zeros(12));
        const Failing failing(kind);
        harness.check_refuses(tensor_caps({Type::uint8, {1, 2, 2, 30}, "nhwc"}), zeros(120),
                              {word});
      }
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
