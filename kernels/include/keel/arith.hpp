#pragma once

#include <string>

#include "keel/operation.hpp"
#include "keel/parameter.hpp"

namespace keel {

/// y = x op operand, in real values, with broadcasting on both sides.
///
/// Axes are matched by letter if both sides have a layout, and otherwise from the last, as in
/// numpy.
class KEEL_API Arith : public Operation {
 public:
  /// The comparisons, from `equal` on, give uint8 255 or 0.
  enum class Op {
    add,
    sub,
    mul,
    div,
    min,
    max,
    absdiff,
    squared_diff,
    pow,
    prelu,
    equal,
    not_equal,
    greater,
    greater_equal,
    less,
    less_equal
  };

  /// `wrap`, like the type int32, needs one unquantized type throughout, and uses integer
  /// arithmetic: a division truncates.
  enum class Overflow { saturate, wrap };

  struct Options {
    Op op;
    Overflow overflow = Overflow::saturate;
  };

  /// An operand that the operation keeps. Without a layout, it lies as any Parameter does.
  struct Constant {
    Parameter values;
    std::string layout{};
    Quantization quantization{};
  };

  using Operation::Operation;

  /// The dense result, with the input's type and quantization unless the op compares.
  static View result(const Options& options, const Source& input, const Source& operand);
  static View result(const Options& options, const Source& input, const Constant& operand);

  /// Each run then takes the operand's memory too.
  void reshape(const Options& options, const Source& input, const Source& operand,
               const View& output);
  void reshape(const Options& options, const Source& input, const Constant& operand,
               const View& output);
};

constexpr bool compares(Arith::Op op) { return op >= Arith::Op::equal; }

}  // namespace keel
