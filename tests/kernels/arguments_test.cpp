#include <fstream>

#include "support/backend.hpp"
#include "support/npy.hpp"

namespace keel::test {
namespace {

const View kImage{Type::uint8, {1, 4, 6, 3}, "nhwc"};
const View kFloats{Type::float32, {1, 3, 4, 6}, "nchw"};

template <class Kind>
void check_reshape_refused(const typename Kind::Options& options,
                           const std::vector<std::string>& words, const View& input = kImage,
                           const View& output = kFloats) {
  check_refused([&] { make<Kind>().reshape(options, input, output); }, words);
}

void check_parameter(const Parameter& parameter, const Shape& shape,
                     const std::vector<float>& values) {
  BOOST_CHECK(parameter.shape == shape);
  BOOST_TEST(parameter.values == values, boost::test_tools::per_element());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(arguments)

BOOST_AUTO_TEST_CASE(lists_as_people_type_them) {
  for (const char* text : {"1,-2.5,300", "<1, -2.5, 300>", "[1, -2.5, 3e2]",
                           " (+1.0,-2.5,300,)\r\n", "[  1.   -2.5 300. ]"}) {
    check_parameter(parse_parameter(text), {3}, {1, -2.5, 300});
  }
  for (const char* text : {"", "[]", "1,,2", "0,5;0,5", "0,5 0,5", "[1,2", "1f", "+-1"}) {
    check_refused([&] { parse_parameter(text); }, {text, "not a number"});
  }
}

BOOST_AUTO_TEST_CASE(npy_files_as_numpy_writes_them) {
  using namespace std::string_literals;
  check_parameter(parse_parameter(NpyFile(Parameter({2, 2}, {1, 2, 3, 4})).path.string()), {2, 2},
                  {1, 2, 3, 4});
  check_parameter(load_npy(NpyFile("'descr': '>i2', 'fortran_order': True, 'shape': (2, 3)",
                                   "\0\1\0\4\0\2\0\5\0\3\xFF\xFA"s, 2)
                               .path),
                  {2, 3}, {1, 2, 3, 4, 5, -6});
  check_parameter(load_npy(NpyFile("'descr': '<f8', 'fortran_order': False, 'shape': ()",
                                   "\0\0\0\0\0\0\xE0\x3F"s, 3)
                               .path),
                  {}, {0.5});
  check_parameter(
      load_npy(
          NpyFile("'descr': '<f2', 'fortran_order': False, 'shape': (2,)", "\0\xC1\1\0"s).path),
      {2}, {-2.5, 0x1p-24});
  check_parameter(
      load_npy(NpyFile("'descr': '|u1', 'fortran_order': False, 'shape': (1,)", "\xFF").path), {1},
      {255});
  check_parameter(load_npy(NpyFile("'descr': '<i8', 'fortran_order': False, 'shape': (1,)",
                                   std::string(8, '\xFF'))
                               .path),
                  {1}, {-1});
}

BOOST_AUTO_TEST_CASE(bad_npy_files) {
  const auto refused = [](const std::string& header, const std::string& word) {
    const NpyFile file(header, "1234");
    check_refused([&] { load_npy(file.path); }, {file.path.string(), word});
  };
  refused("'descr': '|O', 'fortran_order': False, 'shape': (1,)", "pickled");
  refused("'descr': '<c8', 'fortran_order': False, 'shape': (1,)", "<c8");
  refused("'descr': '<f4', 'fortran_order': False, 'shape': (2,)", "needs 8");
  refused("'descr': '<f4', 'fortran_order': False, 'shape': (99999999999, 99999999999)", "2 GiB");
  refused("'descr': '<f4', 'fortran_order': False, 'shape': (0,)", "at least 1");
  refused("'descr': '<f4', 'fortran_order': False", "no shape");
  const NpyFile file(Parameter{1});
  for (const auto& [content, word] : {std::pair{"PK\3\4 and more", "numpy.save"},
                                      {"0.5, 0.4, 0.3", "not an .npy"},
                                      {"", "cut short"}}) {
    std::ofstream(file.path) << content;
    check_refused([&] { load_npy(file.path); }, {word});
  }
  std::filesystem::resize_file(file.path, kMaxBytes + 1);
  check_refused([&] { load_npy(file.path); }, {"2 GiB"});
  check_refused([] { parse_parameter("absent.npy"); }, {"absent.npy", "No such file"});
}

BOOST_AUTO_TEST_CASE(axes_by_letter_or_index) {
  for (const char* text : {"hw", "wh", "h,w", "1,2", "-2, 1", "[1,2]"}) {
    BOOST_CHECK(parse_axes(text, kImage) == std::vector<size_t>({1, 2}));
  }
  BOOST_CHECK_EQUAL(parse_axes("all", kImage).size(), 4);
  check_refused([] { parse_axes("", kImage); }, {"no axes"});
  check_refused([] { parse_axes("hd", kImage); }, {"'d'", "nhwc"});
  check_refused([] { parse_axes("4", kImage); }, {"axis 4", "-4 to 3"});
  check_refused([] { parse_axes("1,-3", kImage); }, {"twice"});
  check_refused([] { parse_axes("hw", {.shape = {2, 2}}); }, {"in-layout"});
}

BOOST_AUTO_TEST_CASE(bad_views) {
  check_reshape_refused<Normalize>({}, {"rank 7"}, {.shape = Shape(7, 1)});
  check_reshape_refused<Normalize>({}, {"size of 0"}, {.shape = {3, 0}});
  check_reshape_refused<Normalize>({}, {"2 GiB"}, kImage,
                                   {.shape = {1, 3, 20000, 20000}, .layout = "nchw"});
  check_reshape_refused<Normalize>({}, {"nhhc"}, {Type::uint8, kImage.shape, "nhhc"});
  check_reshape_refused<Normalize>({}, {"scale 0"}, {Type::uint8, kImage.shape, "nhwc", {0, 0}});
  check_reshape_refused<Normalize>({}, {"zero point -128", "0 to 255"},
                                   {Type::uint8, kImage.shape, "nhwc", {1, -128}});
  check_reshape_refused<Normalize>({}, {"(1, 5, 4, 6)", "(1, 4, 6, 3)"}, kImage,
                                   {.shape = {1, 5, 4, 6}, .layout = "nchw"});
}

BOOST_AUTO_TEST_CASE(bad_options) {
  check_reshape_refused<Normalize>({.mean = Parameter{1, 2}}, {"mean has 2", "1 or 3"});
  check_reshape_refused<Normalize>({.mean = Parameter({3, 1}, {1, 2, 3})}, {"(3, 1)", "broadcast"});
  check_reshape_refused<Normalize>({.mean = NAN}, {"mean", "finite"});
  check_reshape_refused<Normalize>({.std = Parameter{1, 0, 1}}, {"std holds 0"});
  check_reshape_refused<Normalize>({.epsilon = -1}, {"epsilon is -1"});
  check_reshape_refused<Normalize>({.ddof = 24}, {"ddof is 24", "24 values"});
  check_reshape_refused<Normalize>({.geometry = {.roi = Rect{6, 0, 2, 2}}}, {"6,0,2,2", "6x4"});
  check_reshape_refused<Normalize>({.geometry = {.fit = Fit::crop, .crop_fraction = 0}},
                                   {"crop-fraction is 0"});
  check_reshape_refused<Normalize>(
      {.axes = "w", .geometry = {.fit = Fit::letterbox, .pixel_aspect = 2}},
      {"letterbox", "h and w"});
  check_reshape_refused<GroupNorm>({.groups = 2}, {"groups is 2", "3 channels"});
  check_reshape_refused<GroupNorm>({.mean = 1.0F}, {"both mean and variance"});
  check_reshape_refused<GroupNorm>({.mean = 1.0F, .variance = -1.0F}, {"variance is -1"});
  check_reshape_refused<GroupNorm>({}, {"in-layout"}, {.shape = {2, 2}});
  check_reshape_refused<Mean>({.zones = Mean::Zones{7, 1}}, {"7x1", "6x4"});
}

BOOST_AUTO_TEST_CASE(only_arithmetic_takes_int32) {
  const View integers{Type::int32, kImage.shape, "nhwc"};
  check_reshape_refused<Normalize>({}, {"input is int32"}, integers);
  check_reshape_refused<GroupNorm>({}, {"output is int32"}, kImage, integers);
  check_reshape_refused<Mean>({}, {"input is int32"}, integers);
}

BOOST_AUTO_TEST_CASE(shapes_that_would_need_huge_scratch_are_refused) {
  const View deep{Type::uint8, {2, 2, 500'000'000}, "hwc"};
  const View wide{Type::uint8, {2, 1'000'000'000}, "hw"};
  check_reshape_refused<Depthwise>({{{9}, std::vector<float>(9)}}, {"65536 channels"}, deep, deep);
  check_reshape_refused<Mean>({.zones = Mean::Zones{}}, {"65536 channels"}, deep);
  check_reshape_refused<Normalize>({}, {"4194304", "resizing"}, wide, {Type::uint8, {2, 2}, "hw"});
}

BOOST_AUTO_TEST_CASE(bad_filters) {
  const Parameter ones({9}, std::vector<float>(9, 1));
  const auto refused = [](const Depthwise::Options& options, const std::vector<std::string>& words,
                          const View& input = kImage) {
    check_reshape_refused<Depthwise>(options, words, input, kImage);
  };
  refused({{1, 2, 3}}, {"(3)", "9 numbers"});
  refused({{{2, 1, 3, 3}, std::vector<float>(18)}}, {"(2, 1, 3, 3)", "C = 3"});
  refused({{{9}, std::vector<float>(9, 0.5)}}, {"0.5", "weight-scale"});
  refused({{{9}, std::vector<float>(9, 5000)}}, {"5000", "4095"});
  refused({.weights = ones, .weight_scale = {1, 2}}, {"weight-scale has 2", "3 channels"});
  refused({.weights = ones, .weight_scale = 0.0F}, {"weight-scale holds 0"});
  refused({.weights = ones, .bias = 0.5F}, {"bias", "whole"});
  refused({.weights = ones, .stride = {0, 1}}, {"stride is 0"});
  refused({.weights = ones, .dilation = {1, 40000}}, {"dilation is 40000"});
  refused({.weights = ones, .padding = Depthwise::Padding{-1}}, {"padding holds -1"});
  refused({.weights = ones, .dilation = {2, 2}, .padding = Depthwise::Padding{}},
          {"side of 4", "5"});
  refused({ones}, {"uint16", "float32"}, {Type::uint16, kImage.shape, "nhwc"});
  refused({ones}, {"in-layout"}, {Type::uint8, kImage.shape});
}

BOOST_AUTO_TEST_CASE(bad_arithmetic) {
  using enum Arith::Op;
  const auto refused = [](const Arith::Options& options, const auto& operand, const View& output,
                          const std::vector<std::string>& words) {
    check_refused([&] { make<Arith>().reshape(options, kImage, operand, output); }, words);
  };
  refused({add}, View{.shape = {4, 6}}, kImage, {"(1, 4, 6, 3)", "(4, 6)", "operand-layout"});
  refused({add}, View{.shape = {2, 3}, .layout = "dc"}, kImage, {"lacks axis d"});
  refused({add}, Arith::Constant{{1, 2}}, kImage, {"do not broadcast"});
  refused({less}, kImage, kFloats, {"uint8", "float32"});
  refused({add}, View{Type::int32, {1}}, kImage, {"int32", "one unquantized"});
  refused({add, Arith::Overflow::wrap}, View{Type::uint8, {1}, "", {2, 0}}, kImage,
          {"wrap", "(quantized)"});
  refused({add, Arith::Overflow::wrap}, Arith::Constant{256.0F}, kImage, {"0 to 255"});
  auto operation = make<Arith>();
  operation.reshape({add}, kImage, kImage, kImage);
  check_refused([&] { operation.run(Tensor(kImage).data(), Tensor(kImage).data()); }, {"operand"});
}

BOOST_AUTO_TEST_CASE(an_absent_backend_is_refused_with_those_present) {
  const Backend absent = available_backends().back() == Backend::rvv ? Backend::neon : Backend::rvv;
  check_refused([&] { const Mean mean({absent}); },
                {name(absent), "scalar", name(available_backends().back())});
  if (count_devices() == 0)
    check_refused([] { const Mean mean({Backend::hip}); }, {"hip", "scalar"});
  BOOST_CHECK(Mean().backend() == available_backends().back());
}

BOOST_AUTO_TEST_CASE(nothing_runs_after_a_failed_reshape) {
  auto operation = make<Normalize>();
  operation.reshape({}, kImage, kFloats);
  check_refused([&] { operation.reshape({.std = 0.0F}, kImage, kFloats); }, {"std"});
  check_refused([&] { operation.run(Tensor(kImage).data(), Tensor(kFloats).data()); }, {"no plan"});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
