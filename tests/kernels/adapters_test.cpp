#include "keel/dlpack.hpp"
#include "keel/opencv.hpp"
#include "support/backend.hpp"

namespace keel::test {

BOOST_AUTO_TEST_SUITE(adapters)

BOOST_AUTO_TEST_CASE(a_region_of_a_bgr_matrix_becomes_an_rgb_blob) {
  cv::Mat picture(6, 8, CV_8UC3, cv::Scalar::all(99));
  const cv::Mat region = picture(cv::Rect(2, 1, 2, 2)).setTo(cv::Scalar(1, 2, 3));
  const cv::Mat blob(std::vector{1, 3, 2, 2}, CV_32F);
  auto normalize = make<Normalize>();
  normalize.reshape({.mean = 0.0F, .std = 1.0F, .in_order = ChannelOrder::bgr}, view_of(region),
                    view_of(blob, "nchw"));
  normalize.run(region.data, blob.data);
  check_equal(Values(blob.reshape(1, std::vector{1, 12})), {3, 3, 3, 3, 2, 2, 2, 2, 1, 1, 1, 1});
}

BOOST_AUTO_TEST_CASE(matrices_of_each_kind) {
  BOOST_CHECK(view_of(cv::Mat(2, 5, CV_16U)) ==
              View({Type::uint16, {2, 5, 1}, "hwc", {}, {10, 2, 2}}));
  BOOST_CHECK(view_of(cv::Mat(2, 5, CV_32F), "nc") ==
              View({Type::float32, {2, 5}, "nc", {}, {20, 4}}));
  check_refused([] { view_of(cv::Mat(2, 2, CV_64F)); }, {"CV_32F"});
  check_refused([] { view_of(cv::Mat()); }, {"empty"});
}

BOOST_AUTO_TEST_CASE(a_transposed_dlpack_tensor_with_an_offset) {
  std::array<int16_t, 7> values{99, 1, 2, 3, 5, 6, 7};
  std::array<int64_t, 2> shape{3, 2};
  std::array<int64_t, 2> strides{1, 3};
  DLTensor tensor{values.data(), {kDLCPU, 0}, 2, {kDLInt, 16, 1}, shape.data(), strides.data(), 2};
  const Tensor means({Type::int16, {3}});
  auto mean = make<Mean>();
  mean.reshape({"1"}, view_of(tensor), means.view);
  mean.run(tensor.data, means.data());
  check_equal(means.stored(), {3, 4, 5});
  tensor.dtype = {kDLFloat, 64, 1};
  check_refused([&] { view_of(tensor); }, {"float64"});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
