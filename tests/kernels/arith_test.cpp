#include <numeric>

#include "support/backend.hpp"

namespace keel::test {
namespace {

using Op = Arith::Op;
constexpr int kOps = static_cast<int>(Op::less_equal) + 1;

Tensor combine(const Arith::Options& options, const Tensor& x, const Tensor& y, const View& view,
               std::optional<Backend> backend = {}) {
  Tensor output(view);
  Arith operation = backend ? Arith({*backend}) : make<Arith>();
  operation.reshape(options, x.view, y.view, output.view);
  operation.run(x.data(), y.data(), output.data());
  return output;
}

Values combine(Op op, const Tensor& x, const Tensor& y) {
  return combine({op}, x, y, Arith::result({op}, x.view, y.view)).stored();
}

Values with_constant(const Arith::Options& options, const Tensor& x, const Arith::Constant& y) {
  const Tensor output(Arith::result(options, x.view, y));
  auto operation = make<Arith>();
  operation.reshape(options, x.view, y, output.view);
  operation.run(x.data(), output.data());
  return output.stored();
}

Values exactly(Op op, const Values& x, const Values& y) {
  Values result = x.clone();
  constexpr std::array kComparisons = {cv::CMP_EQ, cv::CMP_NE, cv::CMP_GT,
                                       cv::CMP_GE, cv::CMP_LT, cv::CMP_LE};
  if (compares(op)) {
    cv::Mat mask;
    cv::compare(x, y, mask, kComparisons[static_cast<int>(op) - static_cast<int>(Op::equal)]);
    return mask;
  }
  if (op == Op::add) cv::add(x, y, result);
  if (op == Op::sub) cv::subtract(x, y, result);
  if (op == Op::mul) cv::multiply(x, y, result);
  if (op == Op::min) result = cv::Mat(cv::min(cv::Mat(x), cv::Mat(y)));
  if (op == Op::max) result = cv::Mat(cv::max(cv::Mat(x), cv::Mat(y)));
  if (op == Op::absdiff || op == Op::squared_diff) cv::absdiff(x, y, result);
  if (op == Op::squared_diff) cv::multiply(result, result, result);
  if (op == Op::prelu) cv::Mat(x.mul(y)).copyTo(result, x < 0);
  for (int at = 0; at < x.cols && (op == Op::div || op == Op::pow); ++at) {
    result(at) = op == Op::div ? x(at) / y(at) : std::pow(x(at), y(at));
  }
  return result;
}

void check_result(Op op, const Tensor& x, const Tensor& y, const Tensor& output) {
  const Shape& shape = output.view.shape;
  Values exact =
      exactly(op, expand(x.real(), x.view.shape, shape), expand(y.real(), y.view.shape, shape));
  if (!is_integer(output.view.type)) {
    for (double& value : exact) value *= std::abs(value) > FLT_MAX ? INFINITY : 1;
  }
  if (op == Op::pow && output.view.type == Type::float32) {
    // Its bound is five times the others'.
    Values found = output.stored();
    for (int at = 0; at < found.cols; ++at) {
      if (std::isfinite(exact(at))) found(at) = exact(at) + (found(at) - exact(at)) / 5;
    }
    return check_close(found, output.view, exact);
  }
  check_close(output, exact);
  if (op == Op::pow || !is_integer(x.view.type) || !is_integer(y.view.type) ||
      !is_integer(output.view.type))
    return;
  BOOST_CHECK(combine({op}, x, y, output.view, Backend::scalar).bytes() == output.bytes());
}

/// Integer arithmetic in the widest type there is, with no care for speed.
double in_integers(Op op, double x, double y, const View& view, bool wraps) {
  const double lowest = lowest_value(view);
  const double highest = highest_value(view);
  if (op == Op::div && y == 0) return x == 0 ? 0 : x > 0 ? highest : lowest;
  const double exact = std::trunc(exactly(op, values_of({x}), values_of({y}))(0));
  if (compares(op)) return exact;
  if (!wraps || std::isinf(exact) != (op == Op::pow && y > 0 && std::isinf(exact)))
    return std::clamp(exact, lowest, highest);
  const auto a = static_cast<uint64_t>(static_cast<int64_t>(x));
  const auto b = static_cast<uint64_t>(static_cast<int64_t>(y));
  uint64_t bits = std::abs(exact) < 0x1p53 ? static_cast<int64_t>(exact)
                  : op == Op::squared_diff ? (a - b) * (a - b)
                                           : a * b;
  if (op == Op::pow && y >= 0) {
    bits = 1;
    for (uint64_t step = 0; step < b; ++step) bits *= a;
  }
  const auto values = static_cast<uint64_t>(highest - lowest + 1);
  return static_cast<double>((bits + static_cast<uint64_t>(-lowest)) % values) + lowest;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(arith)

BOOST_AUTO_TEST_CASE(every_broadcast_pattern_up_to_rank_five) {
  Random random(1);
  for (int rank = 1, patterns = 4; rank <= 5; ++rank, patterns *= 4) {
    for (int pattern = 0; pattern < patterns; ++pattern) {
      const Type type = pattern % 3 == 0 ? Type::uint8 : Type::float32;
      View x{type, {}, "", random.quantization(type)};
      View y{type, {}, "", random.quantization(type)};
      for (int axis = 0; axis < rank; ++axis) {
        const int size =
            axis == rank - 1 ? random.pick(std::array{2, 3, 16, 67, 300}) : random.between(2, 4);
        x.shape.push_back((pattern >> 2 * axis & 1) != 0 ? size : 1);
        y.shape.push_back((pattern >> 2 * axis & 2) != 0 ? size : 1);
      }
      Shape& shorter = (random.one_in(2) ? x : y).shape;
      while (shorter.size() > 1 && shorter.front() == 1 && random.one_in(2))
        shorter.erase(shorter.begin());
      BOOST_TEST_CONTEXT(describe(x) << " - " << describe(y)) {
        const Tensor first(x, random.stored(x));
        const Tensor second(y, random.stored(y));
        check_result(Op::sub, first, second,
                     combine({Op::sub}, first, second, Arith::result({Op::sub}, x, y)));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(sizes_of_one_on_both_sides) {
  Random random(2);
  for (const auto& [x, y, shape] : std::vector<std::array<Shape, 3>>{
           {Shape{128, 2, 10, 16, 1}, {128, 1, 1, 1, 1}, {128, 2, 10, 16, 1}},
           {Shape{128, 2, 10, 16, 1}, {1}, {128, 2, 10, 16, 1}},
           {Shape{1, 1, 3, 1, 1}, {1}, {1, 1, 3, 1, 1}},
           {Shape{3, 1}, {1, 4}, {3, 4}}}) {
    const Tensor first({.shape = x}, random.noise(count_of(x), 0, 1));
    const Tensor second({.shape = y}, random.noise(count_of(y), 0, 1));
    BOOST_CHECK(Arith::result({Op::div}, first.view, second.view).shape == shape);
    check_result(Op::div, first, second, combine({Op::div}, first, second, {.shape = shape}));
  }
}

BOOST_AUTO_TEST_CASE(a_mask_spreads_over_any_number_of_channels) {
  Random random(3);
  for (const Type type : {Type::uint8, Type::int16, Type::float32}) {
    for (int channels = 2; channels <= 65; ++channels) {
      const View x{type, {131, channels}, "", random.quantization(type)};
      const View y{type, {131, 1}, "", random.quantization(type)};
      const Tensor frame(x, random.stored(x));
      const Tensor mask(y, random.stored(y));
      BOOST_TEST_CONTEXT(describe(x)) {
        check_result(Op::sub, frame, mask, combine({Op::sub}, frame, mask, x));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(long_runs_of_bytes_with_an_operand_for_each_channel) {
  for (int seed = 0; seed < 10 * kOps; ++seed) {
    Random random(seed);
    const auto op = static_cast<Op>(seed % kOps);
    const int channels = 1 + seed / kOps % 5;
    const int pixels = random.between(500, 800);
    const Type type = random.one_in(2) ? Type::uint8 : Type::int8;
    const Type operand_type = random.pick(std::array{Type::int8, Type::int16});
    const bool planar = random.one_in(3);
    const View x{type, planar ? Shape{2, channels, pixels} : Shape{2, pixels, channels}, "",
                 random.quantization(type)};
    const View y{operand_type,
                 planar ? Shape{channels, 1} : Shape{random.between(1, 2), 1, channels}, "",
                 random.quantization(operand_type)};
    const Tensor frame(x, random.stored(x));
    const Tensor operand(y, random.stored(y));
    BOOST_TEST_CONTEXT("seed " << seed) {
      check_result(op, frame, operand, combine({op}, frame, operand, Arith::result({op}, x, y)));
    }
  }
}

// At this size, each thread of a GPU takes several batches.
BOOST_AUTO_TEST_CASE(nine_million_bytes_with_a_mask) {
  cv::Mat pixels(1501, 1999, CV_8UC3);
  cv::Mat mask(pixels.size(), CV_8UC1);
  for (const cv::Mat& side : {pixels, mask})
    Random(side.channels()).fill(side, cv::RNG::UNIFORM, 0, 256);
  const View view{Type::uint8, {pixels.rows, pixels.cols, 3}};
  cv::Mat output(pixels.size(), pixels.type(), cv::Scalar::all(0));
  auto operation = make<Arith>();
  operation.reshape({Op::absdiff}, view, View{Type::uint8, {mask.rows, mask.cols, 1}}, view);
  operation.run(pixels.data, mask.data, output.data);

  cv::Mat expected;
  cv::merge(std::vector{mask, mask, mask}, expected);
  cv::absdiff(pixels, expected, expected);
  BOOST_CHECK_EQUAL(cv::norm(output, expected, cv::NORM_INF), 0);
}

BOOST_AUTO_TEST_CASE(padded_rows_of_bytes_with_an_operand_for_each_channel_or_row) {
  for (int seed = 0; seed < 2 * kOps; ++seed) {
    Random random(seed);
    const auto op = static_cast<Op>(seed % kOps);
    const int width = random.between(64, 120);
    const int row = 3 * width + random.between(1, 9);
    const View x{Type::uint8, {12, width, 3}, "", random.quantization(Type::uint8), {row, 3, 1}};
    const View y{Type::int8, {seed < kOps ? 1 : 12, 1, 3}, "", random.quantization(Type::int8)};
    const Tensor frame(x, random.stored(x));
    const Tensor operand(y, random.stored(y));
    BOOST_TEST_CONTEXT("seed " << seed) {
      check_result(op, frame, operand, combine({op}, frame, operand, Arith::result({op}, x, y)));
    }
  }
}

BOOST_AUTO_TEST_CASE(the_order_and_the_scales_stay_with_their_sides) {
  const Tensor four({Type::int8, {4}, "", {0.5, 0}}, values_of({2, 4, 6, 8}));
  const Tensor one({Type::int8, {1}, "", {2, 1}}, values_of({4}));
  check_equal(combine(Op::sub, four, one), {-10, -8, -6, -4});
  check_equal(combine({Op::sub}, one, four, {Type::int8, {4}}).stored(), {5, 4, 3, 2});
}

BOOST_AUTO_TEST_CASE(special_values) {
  const Tensor x({.shape = {3}}, values_of({NAN, 1, NAN}));
  const Tensor y({.shape = {3}}, values_of({1, NAN, NAN}));
  for (const Op op : {Op::min, Op::max}) check_equal(combine(op, x, y), {NAN, NAN, NAN});
  check_equal(combine(Op::not_equal, x, y), {255, 255, 255});
  check_equal(combine(Op::greater_equal, x, y), {0, 0, 0});
  check_close(with_constant({Op::pow}, Tensor({.shape = {100}}, Values(1, 100, -0.7)), {2.0F}),
              x.view, Values(1, 100, 0.49));

  const Values cases = values_of(
      {0, -0.0, 1, -1, 2, -2, 0.5, -0.5, 3, -3, 1.001, 300, 1e-30, 1e30, INFINITY, -INFINITY, NAN});
  for (int at = 0; at < cases.cols * cases.cols; ++at) {
    const Tensor base({.shape = {1}}, values_of({cases(at / cases.cols)}));
    const Tensor exponent({.shape = {1}}, values_of({cases(at % cases.cols)}));
    BOOST_TEST_CONTEXT(base.stored()(0) << " to the " << exponent.stored()(0)) {
      check_result(Op::pow, base, exponent, combine({Op::pow}, base, exponent, base.view));
      check_result(Op::pow, base, exponent,
                   combine({Op::pow}, base, exponent, {Type::int16, {1}, "", {0.001, 0}}));
    }
  }
}

BOOST_AUTO_TEST_CASE(integers_saturate_and_round_to_even) {
  const Tensor frame({Type::uint16, {2}}, values_of({110, 5}));
  const Tensor dark({Type::uint16, {2}}, with_constant({Op::sub}, frame, {10.0F}));
  check_equal(with_constant({Op::mul}, dark, {2.0F}), {200, 0});
  check_equal(with_constant({Op::div}, Tensor({Type::int8, {3}}, values_of({5, 0, -5})), {0.0F}),
              {127, 0, -128});
  const Tensor counts({Type::uint8, {4}}, values_of({0, 1, 2, 3}));
  const Tensor one({Type::uint8, {1}}, values_of({1}));
  check_equal(combine({Op::add}, counts, one, {Type::uint8, {4}, "", {2, 0}}).stored(),
              {0, 1, 2, 2});
  check_equal(
      combine({Op::add}, counts, one, {Type::uint16, {4}, "", {1.0 / 400, 0}, {}, 0, 10}).stored(),
      {400, 800, 1023, 1023});
}

BOOST_AUTO_TEST_CASE(every_pair_of_bytes_at_any_ratio_of_scales) {
  Values levels(1, 256);
  for (int level = 0; level < 256; ++level) levels(level) = level;
  for (int seed = 0; seed < 120; ++seed) {
    Random random(seed);
    const auto any = [&](const Shape& shape, double most) {
      const Type type = random.one_in(2) ? Type::uint8 : Type::int8;
      View view{type, shape, "", random.quantization(type)};
      view.quantization.scale *= std::pow(most, random.uniform(0.0, 1.0));
      return view;
    };
    const double most = seed % 3 == 0 ? 1e6 : 1;
    const View first = any({256, 1}, most);
    const View second = any({256}, most);
    const Tensor x(first, Values(levels + lowest_value(first)));
    const Tensor y(second, Values(levels + lowest_value(second)));
    const Op op = seed >= 60 ? Op::squared_diff : seed % 2 == 0 ? Op::add : Op::sub;
    BOOST_TEST_CONTEXT("seed " << seed) {
      check_result(op, x, y, combine({op}, x, y, any({256, 256}, 4)));
    }
  }
}

BOOST_AUTO_TEST_CASE(every_power_of_bytes_with_exponents_that_are_all_but_whole) {
  Values levels(1, 256);
  std::ranges::iota(levels, -128);
  const Tensor x({Type::int8, {256, 1}, "", {0.0213, -7}}, levels);
  for (const double step : {0.01, 0.1, 0.1 + 1e-10, 1.0 / 3, 0.9}) {
    const Tensor y({Type::int8, {256}, "", {step, 6}}, levels);
    for (const double scale : {1e-9, 0.0337, 1e9}) {
      check_result(Op::pow, x, y,
                   combine({Op::pow}, x, y, {Type::int8, {256, 256}, "", {scale, 3}}));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_gamma_of_every_sixteen_bit_level) {
  Values levels(1, 65536);
  std::ranges::iota(levels, 0);
  const View view{Type::uint16, {65536}, "", {1.0 / 65535, 0}};
  const Tensor x(view, levels);
  for (const double gamma : {1 / 2.2, 2.2, 900.0}) {
    const Tensor y({.shape = {1}}, values_of({gamma}));
    check_result(Op::pow, x, y, combine({Op::pow}, x, y, view));
  }
}

BOOST_AUTO_TEST_CASE(large_values_that_cancel_keep_their_difference) {
  Values counts(1, 500);
  for (int at = 0; at < counts.cols; ++at) counts(at) = 60000 + 7 * at;
  const Tensor x({Type::uint16, {500}, "", {0.01, 0}}, counts);
  const Tensor y({Type::uint16, {500}, "", {0.0100001, 3}}, counts);
  for (const Type type : {Type::float32, Type::int8, Type::int16}) {
    const View view{type, {500}, "", {is_integer(type) ? 0.0003 : 1, 0}};
    for (const Op op : {Op::sub, Op::absdiff, Op::squared_diff})
      check_result(op, x, y, combine({op}, x, y, view));
  }
}

BOOST_AUTO_TEST_CASE(random_ops_types_shapes_and_strides) {
  for (int seed = 0; seed < 1600; ++seed) {
    Random random(seed);
    const Op op{seed % kOps};
    const Shape shape =
        random.shape(random.between(1, kMaxRank), seed % 199 == 0 ? 2'000'000 : 20'000);
    const bool plain = random.one_in(3);
    const Type usual = random.pick(plain ? std::vector{Type::uint8, Type::int8, Type::uint16}
                                         : std::vector(kAllTypes.begin(), kAllTypes.end()));
    const auto any = [&](bool broadcasts) {
      const Type type = plain || random.one_in(2) ? usual : random.pick(kAllTypes);
      View view{type, shape, "", plain ? Quantization{} : random.quantization(type)};
      for (int64_t& size : view.shape) size = broadcasts && random.one_in(2) ? 1 : size;
      return view;
    };
    const View x = random.scattered(any(random.one_in(4)));
    const View y = random.scattered(any(random.one_in(2)));
    View result = compares(op) ? View{Type::uint8} : any(false);
    result.shape = Arith::result({op}, x, y).shape;
    BOOST_TEST_CONTEXT("seed " << seed << ": " << describe(x) << ", " << describe(y)) {
      const Tensor first(x, random.stored(x));
      const Tensor second(y, random.stored(y));
      check_result(op, first, second, combine({op}, first, second, random.scattered(result)));
    }
  }
}

BOOST_AUTO_TEST_CASE(wrapping_and_int32_use_integer_arithmetic) {
  for (const Type type : {Type::uint8, Type::int8, Type::uint16, Type::int16, Type::int32}) {
    Random random(static_cast<int>(type));
    const View view{type, {300}};
    const Values edges = values_of(
        {0, 1, 2, 3, -1, -2, 7, 1.0 * lowest_value(view), 1.0 * highest_value(view), 100});
    Values first = random.stored(view);
    Values second = random.stored(view);
    for (int at = 0; at < 100; ++at) first(at) = edges(at / 10), second(at) = edges(at % 10);
    const Tensor x(view, first);
    for (int index = 0; index < 2 * kOps; ++index) {
      const Op op{index / 2};
      const bool wraps = index % 2 == 0;
      if (!wraps && type != Type::int32) continue;
      const Tensor y(view, op == Op::pow ? Values(cv::min(second, 40)) : second);
      const Arith::Options options{op, wraps ? Arith::Overflow::wrap : Arith::Overflow::saturate};
      Values expected = x.stored();
      const Values operands = y.stored();
      for (int at = 0; at < expected.cols; ++at)
        expected(at) = in_integers(op, expected(at), operands(at), view, wraps);
      BOOST_TEST_CONTEXT(name(type) << ", op " << index / 2 << ", wraps " << wraps) {
        check_equal(combine(options, x, y, Arith::result(options, view, view)).stored(), expected);
      }
    }
  }
  check_equal(with_constant({Op::add}, Tensor({Type::int32, {1}}, values_of({2})),
                            {parse_parameter("2000000001")}),
              {2000000003});
}

BOOST_AUTO_TEST_CASE(a_constant_lies_as_a_parameter_or_by_its_letters) {
  const Tensor x({Type::uint8, {1, 2, 2, 2}, "nchw"}, Values(1, 8, 10.0));
  check_equal(with_constant({Op::add}, x, {{1, 2}}), {11, 11, 11, 11, 12, 12, 12, 12});
  check_equal(with_constant({Op::add}, x, {{1, 2}, "h"}), {11, 11, 12, 12, 11, 11, 12, 12});
  check_equal(with_constant({Op::add}, x, {{5, 7}, "w", {0.5, 3}}),
              {11, 12, 11, 12, 11, 12, 11, 12});
  check_equal(with_constant({Op::add}, x, {{-4, 300}, "w"}), {6, 255, 6, 255, 6, 255, 6, 255});
  const Tensor pixels({Type::uint8, {1, 2, 2, 2}, "nhwc"}, Values(1, 8, 10.0));
  check_equal(with_constant({Op::mul}, pixels, {{{2, 2}, {0.5, 1, 2, 3}}}),
              {5, 5, 10, 10, 20, 20, 30, 30});
  check_equal(with_constant({Op::sub}, Tensor({.shape = {2, 1}}, values_of({10, 20})), {{1, 2}}),
              {9, 8, 19, 18});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
