// keelnpyenc and keelnpydec. launch_test.py holds them against numpy itself.
#include "elements/every_element.hpp"

namespace keel::test {
namespace {

const std::string kNpy = "application/x-npy";

std::vector<uint8_t> file_of(const View& view, const std::vector<uint8_t>& data) {
  return Harness("keelnpyenc").process(tensor_caps(view), buffer_of(data)).bytes();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(npy)

BOOST_AUTO_TEST_CASE(files_come_back_however_the_stream_is_cut) {
  Random random(1);
  std::vector<std::pair<View, std::vector<uint8_t>>> tensors;
  std::vector<uint8_t> stream;
  for (const Type type : {Type::uint8, Type::int8, Type::uint16, Type::int16, Type::float16,
                          Type::float32, Type::int32}) {
    const View view{type, random.shape(random.between(1, 6), 500)};
    const auto& [own, data] = tensors.emplace_back(view, encode(random.stored(view), type));
    std::ranges::copy(file_of(view, data), std::back_inserter(stream));
  }
  for (const size_t step : {1, 63, 4096, 1 << 20}) {
    const Harness harness("keelnpydec");
    harness.set_caps(kNpy);
    std::vector<std::vector<uint8_t>> found;
    for (size_t at = 0; at < stream.size(); at += step) {
      BOOST_REQUIRE_EQUAL(harness.push(buffer_of(
                              {&stream[at], stream.data() + std::min(at + step, stream.size())})),
                          GST_FLOW_OK);
      while (const auto sample = harness.try_pull()) {
        if (step == 1) BOOST_CHECK(sample->view() == tensors.at(found.size()).first);
        found.push_back(sample->bytes());
      }
    }
    BOOST_CHECK(std::ranges::equal(found, tensors, {}, {},
                                   [](const auto& tensor) { return tensor.second; }));
  }
}

BOOST_AUTO_TEST_CASE(float32_keeps_its_bits) {
  const std::vector<uint8_t> data =
      encode(values_of({-0.0, INFINITY, -INFINITY, NAN, FLT_MAX, 1e-42}), Type::float32);
  BOOST_CHECK(
      Harness("keelnpydec").process(kNpy, buffer_of(file_of({.shape = {6}}, data))).bytes() ==
      data);
}

BOOST_AUTO_TEST_CASE(flexible_tensors_are_encoded_each_in_its_shape) {
  const Harness harness("keelnpyenc");
  harness.set_caps(kFlexible);
  for (const View& view : {View{Type::uint8, {2, 3}}, View{Type::int16, {3}}}) {
    BOOST_CHECK(harness.process(flexible_buffer(header_of(view), {1, 2, 3, 4, 5, 6})).bytes() ==
                file_of(view, {1, 2, 3, 4, 5, 6}));
  }
}

BOOST_AUTO_TEST_CASE(downstream_or_the_properties_say_what_a_file_means) {
  const std::vector<uint8_t> file = file_of({Type::uint8, {1, 4}}, {1, 2, 3, 4});
  const Sample labelled = Harness("keelnpydec", "other/tensors,layout=nc,scale=0.5,zero-point=1")
                              .process(kNpy, buffer_of(file));
  BOOST_CHECK(labelled.view() == View({Type::uint8, {1, 4}, "nc", {0.5, 1}}));
  check_equal(labelled.stored(), {1, 2, 3, 4});
  check_equal(
      Harness("keelnpydec in-scale=0.5 out-type=float32").process(kNpy, buffer_of(file)).stored(),
      {0.5, 1, 1.5, 2});
  BOOST_CHECK_EQUAL(Harness("keelnpydec in-layout=hw", "video/x-raw")
                        .process(kNpy, buffer_of(file))
                        .field("format"),
                    "GRAY8");
  Harness("keelnpydec", "other/tensors,dimensions=(string)5:1")
      .check_refuses(kNpy, buffer_of(file), {"(1, 4)", "(1, 5)"});
}

BOOST_AUTO_TEST_CASE(a_file_that_is_cut_short_or_empty_is_an_error) {
  const std::vector<uint8_t> file = file_of({Type::uint8, {4}}, {1, 2, 3, 4});
  for (const auto& [size, word] :
       {std::pair{0, "empty"}, {20, "header"}, {130, "2 bytes of data"}}) {
    const Harness harness("keelnpydec");
    harness.set_caps(kNpy);
    harness.push(buffer_of({file.begin(), file.begin() + size}));
    gst_harness_push_event(harness.harness, gst_event_new_eos());
    check_mentions(harness.error(), {"keelnpydec", word});
    BOOST_CHECK(!harness.try_pull());
  }
}

BOOST_AUTO_TEST_CASE(numpy_has_no_bfloat16) {
  const std::string caps = tensor_caps({Type::bfloat16, {1}});
  Harness("keelnpyenc").check_refuses(caps, zeros(2), {"bfloat16", "out-type=float32"});
  check_equal(Harness("keelnpyenc out-type=float32")
                  .process(caps, buffer_of(values_of({1.5}), Type::bfloat16))
                  .stored(),
              {1.5});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
