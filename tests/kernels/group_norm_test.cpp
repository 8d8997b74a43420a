#include "support/backend.hpp"

namespace keel::test {
namespace {

constexpr std::array kActivations = {Activation::none, Activation::relu, Activation::silu,
                                     Activation::gelu};

void check_group_norm(const GroupNorm::Options& options, const Tensor& input, const View& output) {
  BOOST_TEST_CONTEXT(describe(input.view)
                     << " to " << describe(output) << ", groups " << options.groups) {
    check_close(
        run<GroupNorm>(options, input, output),
        permute(group_normalized(input.real(), input.view, options), input.view, output.layout));
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(group_norm)

BOOST_AUTO_TEST_CASE(random_shapes_layouts_types_and_activations) {
  const std::vector<std::array<const char*, 2>> layouts{
      {"nc", "nc"}, {"ncw", "nwc"}, {"nchw", "nhwc"}, {"ncdhw", "ndhwc"}};
  for (int seed = 0; seed < 600; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      Random random(seed);
      const auto pair = random.pick(layouts);
      const int64_t groups = random.pick(std::array{1, 2, 3, 8, 32});
      const int64_t channels = groups * random.pick(std::array{1, 2, 3, 4, 10, 40});
      const int64_t batch = random.between(1, 3);
      View planar{.shape = random.shape(static_cast<int>(strlen(pair[0])) - 2,
                                        static_cast<int>(30'000 / channels)),
                  .layout = pair[0]};
      planar.shape.insert(planar.shape.begin(), {batch, channels});
      const auto any_view = [&](Type type) {
        const char* layout = random.pick(pair);
        const View view{type, permute(planar, layout), layout, random.quantization(type)};
        return random.one_in(3) ? random.scattered(view) : view;
      };
      GroupNorm::Options options{.groups = groups == channels ? 0 : groups,
                                 .activation = random.pick(kActivations)};
      if (!random.one_in(4)) options.gamma = random.parameter({channels}, -2, 2);
      if (!random.one_in(4)) options.beta = random.parameter({channels}, -1, 1);
      if (random.one_in(4)) {
        options.mean =
            random.parameter(random.one_in(2) ? Shape{batch, groups} : Shape{groups}, -1, 1);
        options.variance =
            random.parameter(random.one_in(2) ? Shape{batch * groups} : Shape{groups}, 0.5, 3);
      }
      const View input = any_view(random.pick(kAllTypes));
      check_group_norm(options, Tensor(input, random.stored(input)),
                       any_view(random.one_in(2) ? Type::float32 : random.pick(kAllTypes)));
    }
  }
}

BOOST_AUTO_TEST_CASE(feature_maps_with_a_large_mean_in_both_layouts) {
  Random random(1);
  for (const View& view : {View{.shape = {1, 320, 32, 32}, .layout = "nchw"},
                           View{.shape = {1, 32, 32, 320}, .layout = "nhwc"}}) {
    Values values = random.noise(count_of(view.shape), 0, 1);
    for (double& value : values) value = value < 0 ? 9999 : 10001;
    check_group_norm({.groups = 32, .gamma = random.parameter({320}, 0.5, 2)}, Tensor(view, values),
                     view);
  }
}

BOOST_AUTO_TEST_CASE(an_output_larger_than_the_cache) {
  Random random(2);
  const View view{.shape = {1, 8, 800, 1024}, .layout = "nchw"};
  check_group_norm({.groups = 4}, Tensor(view, random.stored(view)), view);
}

BOOST_AUTO_TEST_CASE(activations_over_their_whole_range) {
  std::vector<double> values{-1e30, 1e30, -1e5, 1e5, -200, 200, NAN};
  for (int step = -20'000; step <= 20'000; ++step) values.push_back(step / 1000.0);
  const Tensor input({.shape = {1, 1, std::ssize(values)}, .layout = "ncw"}, values_of(values));
  for (const Activation activation : kActivations) {
    check_group_norm({.epsilon = 0, .mean = 0.0F, .variance = 1.0F, .activation = activation},
                     input, input.view);
  }
}

BOOST_AUTO_TEST_CASE(a_constant_group_gives_exactly_the_activation_of_beta) {
  for (const int64_t width : {1, 50, 3000}) {
    for (const char* layout : {"ncw", "nwc"}) {
      const View planar{.shape = {1, 2, width}, .layout = "ncw"};
      const View view{.shape = permute(planar, layout), .layout = layout};
      const Tensor input(view, Values(1, static_cast<int>(2 * width), 0.1));
      const GroupNorm::Options options{
          .groups = 2, .beta = {0.75F, -0.5F}, .activation = Activation::relu};
      check_equal(run<GroupNorm>(options, input, planar).stored(),
                  expand({0.75F, 0.0F}, planar.shape, 1));
    }
  }
}

BOOST_AUTO_TEST_CASE(statistics_are_by_sample_and_group) {
  const Tensor input({.shape = {2, 4}, .layout = "nc"}, values_of({0, 2, 5, 5, 1, 7, 10, 20}));
  const Tensor output(input.view);
  auto operation = make<GroupNorm>();
  operation.reshape({.groups = 2, .keep_statistics = true}, input.view, output.view);
  operation.run(input.data(), output.data());
  const Statistics statistics = operation.statistics();
  BOOST_CHECK(statistics.shape == Shape({2, 2}));
  check_equal(values_of(statistics.mean), {1, 5, 4, 15});
  check_equal(values_of(statistics.variance), {1, 0, 9, 25});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
