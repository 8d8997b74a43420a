#include "support/reference.hpp"

#include <numbers>

namespace keel::test {
namespace {

/// Row-major strides over a shape, and 0 where it has size 1.
Shape broadcast_strides(const Shape& shape) {
  Shape strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis])
    strides[axis] = shape[axis] == 1 ? 0 : stride;
  return strides;
}

Shape without(Shape shape, const std::vector<size_t>& axes) {
  for (const size_t axis : axes) shape[axis] = 1;
  return shape;
}

Values gather(const Values& values, const Shape& shape, const Shape& strides) {
  Values gathered(1, static_cast<int>(count_of(shape)));
  for_each_offset(shape, strides, [&](int position, int64_t from) {
    gathered(position) = values(static_cast<int>(from));
  });
  return gathered;
}

Values standardize(const Values& centred, const Values& std) {
  Values result(centred / std);
  result.setTo(0, std == 0);
  return result;
}

Values square_root(const Values& values) {
  Values roots;
  cv::sqrt(values, roots);
  return roots;
}

double activate(double x, Activation activation) {
  if (activation == Activation::relu) return x < 0 ? 0 : x;
  if (activation == Activation::silu) return x / (1 + std::exp(-x));
  return activation == Activation::gelu ? x * std::erfc(-x / std::numbers::sqrt2) / 2 : x;
}

}  // namespace

Values group_sums(const Values& values, const Shape& shape, const std::vector<size_t>& axes) {
  const Shape groups = without(shape, axes);
  const auto count = static_cast<int>(count_of(groups));
  Values table(count, values.cols / count);
  std::vector<int> filled(count);
  for_each_offset(shape, broadcast_strides(groups), [&](int position, int64_t group) {
    table(static_cast<int>(group), filled[group]++) = values(position);
  });
  Values sums;
  cv::reduce(table, sums, 1, cv::REDUCE_SUM);
  return sums.reshape(1, 1);
}

Values group_means(const Values& values, const Shape& shape, const std::vector<size_t>& axes) {
  Values means = group_sums(values, shape, axes);
  const int count = values.cols / means.cols;
  for (double& mean : means) mean /= count;
  return gather(means, shape, broadcast_strides(without(shape, axes)));
}

Values expand(const Parameter& parameter, const Shape& shape, size_t list_axis) {
  Shape own = parameter.shape;
  if (own.size() == 1) own.resize(shape.size() - list_axis, 1);
  return expand(values_of({parameter.values.begin(), parameter.values.end()}), own, shape);
}

Values expand(const Values& values, Shape own, const Shape& shape) {
  own.insert(own.begin(), shape.size() - own.size(), 1);
  return gather(values, shape, broadcast_strides(own));
}

Shape permute(const View& from, const std::string& layout) {
  Shape shape;
  for (const char letter : layout) shape.push_back(from.shape[from.layout.find(letter)]);
  return shape;
}

Values permute(const Values& values, const View& from, const std::string& layout) {
  const View steps{.shape = broadcast_strides(from.shape), .layout = from.layout};
  return gather(values, permute(from, layout), permute(steps, layout));
}

Values normalized(const Values& real, const View& view, const Normalize::Options& options,
                  const std::vector<size_t>& axes) {
  const Shape& shape = view.shape;
  const size_t c = std::min(view.layout.find('c'), shape.size() - 1);
  Values centred(real -
                 (options.mean ? expand(*options.mean, shape, c) : group_means(real, shape, axes)));
  // The rounding of the first mean would make a constant group's tiny spread look real.
  if (!options.mean) centred -= group_means(centred, shape, axes);
  Values std;
  if (options.std) {
    std = expand(*options.std, shape, c);
  } else {
    const double count = real.cols / static_cast<double>(count_of(without(shape, axes)));
    const Values variance(group_means(Values(centred.mul(centred)), shape, axes) *
                          (count / (count - options.ddof)));
    std = cv::max(square_root(Values(variance + options.epsilon)), options.min_std);
  }
  return Values(standardize(centred, std) * options.scale + options.shift);
}

Values group_normalized(const Values& real, const View& view, const GroupNorm::Options& options) {
  std::string layout = "nc";
  std::ranges::copy_if(view.layout, std::back_inserter(layout),
                       [](char c) { return c != 'n' && c != 'c'; });
  const View planar{.shape = permute(view, layout), .layout = layout};
  const int64_t groups = options.groups != 0 ? options.groups : planar.shape[1];
  const Shape grouped{planar.shape[0], groups, real.cols / planar.shape[0] / groups};
  const Values x = permute(real, view, layout);
  Values y;
  if (options.mean && options.variance) {
    const auto per_group = [&](const Parameter& given) {
      return expand({{std::ssize(given.values) / groups, groups, 1}, given.values}, grouped, 0);
    };
    y = standardize(Values(x - per_group(*options.mean)),
                    square_root(Values(per_group(*options.variance) + options.epsilon)));
  } else {
    y = normalized(x, {.shape = grouped}, {.epsilon = options.epsilon}, {2});
  }
  y = y.mul(expand(options.gamma, planar.shape, 1)) + expand(options.beta, planar.shape, 1);
  for (double& value : y) value = activate(value, options.activation);
  return permute(y, planar, view.layout);
}

void check_close(const Values& stored, const View& view, const Values& exact, double slack) {
  BOOST_REQUIRE_EQUAL(stored.total(), exact.total());
  const auto [scale, zero_point] = view.quantization;
  const Values ends = decode(encode(values_of({INT32_MIN, INT32_MAX}), view.type), view.type);
  int wrong = 0;
  for (int index = 0; index < stored.cols; ++index) {
    double expected = exact(index);
    double bound = 4e-6 * (1 + std::abs(expected)) + slack;
    if (is_integer(view.type)) {
      expected = std::isnan(expected) ? zero_point
                                      : std::clamp(expected / scale + zero_point, ends(0), ends(1));
      bound = (size_of(view.type) == 1 ? 0.51 : 0.6) + slack / scale;
    } else if (view.type != Type::float32) {
      bound += std::abs(expected) * (view.type == Type::float16 ? 0x1p-11 : 0x1p-8);
      if (view.type == Type::float16 && std::abs(expected) >= 65520) expected *= INFINITY;
    }
    const double found = stored(index);
    const bool close = std::isfinite(expected)
                           ? std::abs(found - expected) <= bound
                           : found == expected || (std::isnan(found) && std::isnan(expected));
    if (!close && wrong++ == 0) {
      BOOST_ERROR(concat("element ", index, " of ", describe(view), " is ", found, ", not ",
                         expected, " ± ", bound));
    }
  }
  BOOST_CHECK_EQUAL(wrong, 0);
}

void check_equal(const Values& found, const Values& expected) {
  BOOST_REQUIRE_EQUAL(found.total(), expected.total());
  const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  const auto [left, right] = std::mismatch(found.begin(), found.end(), expected.begin(), same);
  BOOST_CHECK_MESSAGE(
      left == found.end(),
      (left == found.end() ? ""
                           : concat("element ", left.lpos(), " is ", *left, ", not ", *right)));
}

}  // namespace keel::test
