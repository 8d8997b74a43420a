// Expected results, from OpenCV in float64. Nothing here shares arithmetic with the kernels.
#pragma once

#include "support/tensor.hpp"

namespace keel::test {

/// For each element, the mean of its group.
Values group_means(const Values& values, const Shape& shape, const std::vector<size_t>& axes);
/// One sum for each group, in row-major order.
Values group_sums(const Values& values, const Shape& shape, const std::vector<size_t>& axes);

/// Broadcasts as numpy does; a list runs along `list_axis`.
Values expand(const Parameter& parameter, const Shape& shape, size_t list_axis);

/// Values of one shape, broadcast to another as numpy does.
Values expand(const Values& values, Shape own, const Shape& shape);

/// The values in the order of another layout of the same letters.
Values permute(const Values& values, const View& from, const std::string& layout);
Shape permute(const View& from, const std::string& layout);

/// `axes` are those of computed statistics.
Values normalized(const Values& real, const View& view, const Normalize::Options& options,
                  const std::vector<size_t>& axes);
Values group_normalized(const Values& real, const View& view, const GroupNorm::Options& options);

/// Holds stored values to the exact real ones, within the bounds of docs/numerics.md.
/// `slack` is a further error that the input brings, in real units.
void check_close(const Values& stored, const View& view, const Values& exact, double slack = 0);

inline void check_close(const Tensor& output, const Values& exact, double slack = 0) {
  check_close(output.stored(), output.view, exact, slack);
  BOOST_CHECK(output.gaps_untouched());
}

void check_equal(const Values& found, const Values& expected);

inline void check_equal(const Values& found, std::initializer_list<double> expected) {
  check_equal(found, values_of(expected));
}

}  // namespace keel::test
