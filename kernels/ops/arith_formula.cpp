#include "ops/arith_formula.hpp"

#include "keel/message.hpp"

namespace keel {
namespace {

using Op = Arith::Op;
using Method = ArithFormula::Method;

void check_one_type(const Arith::Options& options, const Operand& input, const Operand& operand,
                    const Operand& output) {
  const auto is_plain = [&](const Operand& view) {
    return is_integer(view.type) && view.type == input.type && view.quantization == Quantization{};
  };
  if (is_plain(input) && is_plain(operand) && (compares(options.op) || is_plain(output))) return;
  const auto describe = [](const Operand& view) {
    return concat(name(view.type), view.quantization == Quantization{} ? "" : " (quantized)");
  };
  fail(options.overflow == Arith::Overflow::wrap ? "overflow=wrap" : "int32",
       " needs one unquantized integer type throughout, but the input is ", describe(input),
       ", the operand ", describe(operand), " and the output ", describe(output));
}

/// Moves the scales to where they round least: after the op, if it allows that.
void place_scales(ArithFormula& formula, const Operand& input, const Operand& operand, double out) {
  const double x = input.quantization.scale;
  const double y = operand.quantization.scale;
  const auto place = [&](double first, double second, double factor) {
    formula.gain[0] = first;
    formula.gain[1] = second;
    formula.factor = factor;
  };
  const Op op = formula.op;
  if (op == Op::mul) return place(1, 1, x * y / out);
  if (op == Op::div) return place(1, 1, x / y / out);
  if (op == Op::prelu) return place(1, y, x / out);
  if (op == Op::pow) return place(x, y, 1 / out);
  if (x == y) return place(1, 1, compares(op) ? 1 : op == Op::squared_diff ? x * x / out : x / out);
  const bool linear = !compares(op) && op != Op::squared_diff;
  if (linear && is_integer(input.type) && is_integer(operand.type)) {
    return place(x / out, y / out, 1);
  }
  place(x, y, 1 / out);
}

/// Whether a 16-bit integer times this is exact in float32.
bool is_short(double gain) {
  int exponent = 0;
  const double bits = std::ldexp(std::frexp(gain, &exponent), 8);
  return bits == std::floor(bits);
}

bool fits_floats(const ArithFormula& formula, const Operand& input, const Operand& output,
                 double largest_operand) {
  for (const double factor : {formula.gain[0], formula.gain[1], formula.factor}) {
    if (factor < 0x1p-40 || factor > 0x1p40) return false;
  }
  const Op op = formula.op;
  const bool deep = is_integer(output.type) && size_of(output.type) == 2;
  if (op == Op::pow) {
    return !deep && is_short(formula.gain[1]) &&
           (is_short(formula.gain[0]) || largest_operand <= 32);
  }
  if (is_short(formula.gain[0]) && is_short(formula.gain[1])) return true;
  const bool squares = op == Op::squared_diff;
  if (compares(op) || (squares && size_of(output.type) > 1)) return false;
  if (op != Op::add && op != Op::sub && op != Op::absdiff && !squares) return true;
  // Two terms that cancel keep their four roundings, which are 2^-22 of their size together. A
  // square multiplies that by twice the largest difference that a byte can hold.
  const double scale = output.quantization.scale;
  const double cancelling = std::min(largest_real(input), largest_operand) / scale *
                            (squares ? 2 * std::sqrt(256 * scale) : 1);
  return cancelling <= (deep ? 0x1p18 : is_integer(output.type) ? 0x1p15 : 12);
}

/// Sums of bytes need only 16-bit weights, if those come close enough to the gains.
void try_fixed_point(ArithFormula& formula, const Operand& input, const Operand& operand,
                     const Operand& output) {
  constexpr double kMostError = 0.009;
  const std::array gains{formula.gain[0] * formula.factor,
                         formula.gain[1] * formula.factor * (formula.op == Op::sub ? -1 : 1)};
  // It rounds ties up, so gains that make exact ties are left to floats.
  if (is_short(gains[0]) && is_short(gains[1])) return;
  const int shift = std::min(20, std::ilogb(INT16_MAX / std::max(gains[0], std::abs(gains[1]))));
  if (shift < 1) return;
  const double one = std::ldexp(1, shift);
  double bias = (output.quantization.zero_point + 0.5) * one;
  double error = 1;
  for (size_t side = 0; side < 2; ++side) {
    const auto [lowest, highest] = range_of((side == 0 ? input : operand).type);
    const double middle = (lowest + highest) / 2.0;
    formula.weight[side] = static_cast<int32_t>(std::lrint(gains[side] * one));
    bias += (middle - formula.zero[side]) * gains[side] * one - middle * formula.weight[side];
    error += (highest - middle) * std::abs(gains[side] * one - formula.weight[side]);
  }
  if (error > kMostError * one) return;
  formula.method = Method::fixed_point;
  formula.bias = static_cast<int32_t>(std::lrint(bias));
  formula.shift = shift;
}

}  // namespace

double largest_real(const Operand& view) {
  if (!is_integer(view.type)) return INFINITY;
  const auto [lowest, highest] = range_of(view.type);
  const double zero = view.quantization.zero_point;
  return std::max(highest - zero, zero - lowest) * view.quantization.scale;
}

ArithFormula choose_formula(const Arith::Options& options, const Operand& input,
                            const Operand& operand, const Operand& output, double largest_operand) {
  ArithFormula formula{};
  formula.op = options.op;
  if (compares(options.op) &&
      (output.type != Type::uint8 || output.quantization != Quantization{})) {
    fail("a comparison gives unquantized uint8, but the output is ", name(output.type),
         " with scale ", output.quantization.scale, " and zero point ",
         output.quantization.zero_point, "; leave the out- properties unset");
  }
  formula.wraps = options.overflow == Arith::Overflow::wrap;
  if (formula.wraps || input.type == Type::int32 || operand.type == Type::int32 ||
      output.type == Type::int32) {
    check_one_type(options, input, operand, output);
    formula.method = Method::integers;
    return formula;
  }
  formula.zero[0] = input.quantization.zero_point;
  formula.zero[1] = operand.quantization.zero_point;
  place_scales(formula, input, operand, output.quantization.scale);
  formula.method =
      fits_floats(formula, input, output, largest_operand) ? Method::floats : Method::doubles;
  const bool bytes = size_of(input.type) * size_of(operand.type) * size_of(output.type) == 1;
  if (bytes && (options.op == Op::add || options.op == Op::sub)) {
    try_fixed_point(formula, input, operand, output);
  }
  return formula;
}

}  // namespace keel
