#pragma once

#include "core/job.hpp"

namespace keel {

/// Picks the method for these types and scales. `largest_operand` is the largest real magnitude
/// that the operand has. Throws if integer arithmetic is needed but the types are mixed.
ArithFormula choose_formula(const Arith::Options& options, const Operand& input,
                            const Operand& operand, const Operand& output, double largest_operand);

/// The largest real magnitude that a type can hold.
double largest_real(const Operand& view);

}  // namespace keel
