#include "support/backend.hpp"
#include "support/picture.hpp"

namespace keel::test {
namespace {

Tensor mean_of(const Tensor& input, const std::string& axes) {
  View output{input.view.type, Mean::result_shape({axes}, input.view), "", input.view.quantization};
  return run<Mean>({axes}, input, output);
}

/// The formula of docs/numerics.md, which integer results meet to the byte.
Values requantized(Values sums, double count, const Quantization& in, const View& out) {
  for (double& sum : sums) {
    sum =
        std::nearbyint((sum - count * in.zero_point) * (in.scale / out.quantization.scale) / count);
    sum = std::clamp(sum + out.quantization.zero_point, -1e6, 1e6);
  }
  return decode(encode(sums, out.type), out.type);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(mean)

BOOST_AUTO_TEST_CASE(a_repeated_value_is_its_own_mean) {
  Values levels(1, 256);
  for (int level = 0; level < 256; ++level) levels(level) = level;
  for (int count = 1; count <= 300; ++count) {
    const Quantization quantization{0.1, count % 256};
    const Values columns(cv::repeat(levels, 1, count));
    const Values rows(cv::repeat(levels.t(), 1, count).reshape(1, 1));
    check_equal(
        mean_of(Tensor({Type::uint8, {count, 256}, "", quantization}, columns), "0").stored(),
        levels);
    check_equal(mean_of(Tensor({Type::uint8, {256, count}, "", quantization}, rows), "1").stored(),
                levels);
  }
}

BOOST_AUTO_TEST_CASE(ties_go_to_even_and_there_is_one_rounding) {
  check_equal(mean_of(Tensor({Type::uint8, {2, 2}}, values_of({0, 1, 1, 2})), "1").stored(),
              {0, 2});
  check_equal(mean_of(Tensor({Type::uint8, {2, 2}}, values_of({0, 1, 1, 1})), "all").stored(), {1});
}

BOOST_AUTO_TEST_CASE(every_tie_in_every_column) {
  for (int count = 2; count <= 100; count += 2) {
    Values values(count, 255);
    Values expected(1, 255);
    for (int level = 0; level < 255; ++level) {
      for (int row = 0; row < count; ++row) values(row, level) = level + row % 2;
      expected(level) = level + level % 2;
    }
    check_equal(mean_of(Tensor({Type::uint8, {count, 255}}, values.reshape(1, 1)), "0").stored(),
                expected);
  }
}

BOOST_AUTO_TEST_CASE(small_groups_meet_the_formula_near_ties) {
  Random random(1);
  for (const Type type : {Type::uint8, Type::int8, Type::uint16, Type::int16}) {
    for (const int count : {1, 2, 3, 14, 49, 127, 128}) {
      const View view{type, {count, 2500}, "", {0.3, 3}};
      const Tensor input(view, random.stored(view));
      for (const double scale : {0.3, 0.6, 0.15, 0.2, 0.1, 0.7}) {
        const View output{type, {1, 2500}, "", {scale, 5}};
        check_equal(run<Mean>({"0"}, input, output).stored(),
                    requantized(group_sums(input.stored(), view.shape, {0}), count,
                                view.quantization, output));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(sums_never_overflow) {
  const cv::Mat_<uint8_t> frame(4320, 7680, 255);
  uint8_t result = 0;
  auto operation = make<Mean>();
  operation.reshape({}, View{Type::uint8, {frame.rows, frame.cols}}, {Type::uint8, {1}});
  operation.run(frame.data, &result);
  BOOST_CHECK_EQUAL(result, 255);
  for (const auto& [type, value] : {std::pair{Type::uint16, 65535.0},
                                    {Type::int16, -32768.0},
                                    {Type::int8, -128.0},
                                    {Type::float32, 0x1p127},
                                    {Type::float16, 65504.0}}) {
    const Tensor input({type, {300, 300}}, Values(1, 90'000, value));
    check_equal(mean_of(input, "all").stored(), {value});
    check_equal(mean_of(input, "0").stored(), Values(1, 300, value));
    const Tensor few({type, {100, 900}}, Values(1, 90'000, value));
    check_equal(mean_of(few, "0").stored(), Values(1, 900, value));
  }
}

BOOST_AUTO_TEST_CASE(an_infinite_value_gives_an_infinite_mean) {
  Values values(1, 200 * 2, 1.0);
  values(0) = INFINITY;
  check_equal(mean_of(Tensor({.shape = {200, 2}}, values), "0").stored(), {INFINITY, 1});
  check_equal(mean_of(Tensor({.shape = {2, 200}}, values), "1").stored(), {INFINITY, 1});
}

BOOST_AUTO_TEST_CASE(random_shapes_strides_types_and_axes) {
  for (int seed = 0; seed < 1500; ++seed) {
    Random random(seed);
    const int rank = random.between(1, kMaxRank);
    const Type in = random.one_in(3) ? Type::uint8 : random.pick(kAllTypes);
    const Type out = random.one_in(2) ? in : random.pick(kAllTypes);
    const View view = random.scattered(
        {in, random.shape(rank, seed % 50 == 0 ? 4'000'000 : 40'000), "", random.quantization(in)});
    const auto axes = axes_of_mask(random.between(1, (1 << rank) - 1));
    const Mean::Options options{format_axes(axes)};
    BOOST_TEST_CONTEXT("seed " << seed << ": " << describe(view) << ", axes " << *options.axes) {
      const Tensor input(view, random.stored(view));
      const Tensor output = run<Mean>(
          options, input,
          random.scattered({out, Mean::result_shape(options, view), "", random.quantization(out)}));
      const double count = static_cast<double>(count_of(view.shape)) /
                           static_cast<double>(count_of(output.view.shape));
      if (is_integer(in) && is_integer(out)) {
        check_equal(output.stored(), requantized(group_sums(input.stored(), view.shape, axes),
                                                 count, view.quantization, output.view));
      }
      const Values exact(group_sums(input.real(), view.shape, axes) / count);
      check_close(output, exact);
      if (out == Type::float32) {
        const Values magnitude(group_sums(Values(cv::abs(input.real())), view.shape, axes) / count);
        BOOST_CHECK_EQUAL(cv::countNonZero(cv::abs(output.stored() - exact) > 4e-6 * magnitude), 0);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(zones_of_a_region) {
  for (int seed = 0; seed < 100; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      Random random(seed);
      const int height = seed == 0 ? 1500 : random.between(8, 90);
      const int width = seed == 0 ? 1500 : random.between(8, 200);
      const Type type = random.pick(std::array{Type::uint8, Type::uint16, Type::int8});
      const View view = random.scattered({type, {1, height, width, random.between(1, 4)}, "nhwc"});
      const Tensor input(view, random.stored(view));
      const Rect roi{random.between(-3, 3), random.between(-3, 3), width, height};
      const cv::Rect area = to_cv(roi) & cv::Rect(0, 0, width, height);
      const int columns = random.between(1, 5);
      const int rows = seed == 0 ? 1 : random.between(1, 5);

      std::vector<double> expected;
      for (const auto& channel : split_channels(input.stored(), height, width)) {
        for (int row = 0; row < rows; ++row) {
          for (int column = 0; column < columns; ++column) {
            const auto zone = channel(area)(
                cv::Range(row * area.height / rows, (row + 1) * area.height / rows),
                cv::Range(column * area.width / columns, (column + 1) * area.width / columns));
            expected.push_back(
                std::nearbyint(cv::sum(zone)[0] / static_cast<double>(zone.total())));
          }
        }
      }
      const Mean::Options options{.roi = roi, .zones = Mean::Zones{columns, rows}};
      check_equal(run<Mean>(options, input, {type, {view.shape[3], rows, columns}, "chw"}).stored(),
                  values_of(expected));
    }
  }
}

BOOST_AUTO_TEST_CASE(zones_may_pool_the_batch_and_the_channels) {
  const Tensor input({Type::uint8, {2, 2, 1, 2}, "nchw"}, values_of({0, 10, 2, 20, 4, 30, 6, 40}));
  const Mean::Options options{.axes = "all", .zones = Mean::Zones{2, 1}};
  check_equal(run<Mean>(options, input, {Type::uint8, {2}}).stored(), {3, 25});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
