#pragma once

#include "keel/view.hpp"

namespace keel {

struct Range {
  int lowest;
  int highest;
};

/// What an integer type can store, in `bits` bits if that is not 0.
constexpr Range range_of(Type type, int bits = 0) {
  if (!is_integer(type)) return {0, 0};
  if (type == Type::int32) return {INT32_MIN, INT32_MAX};
  const int values = 1 << (bits != 0 ? bits : 8 * size_of(type));
  const int lowest = type == Type::int8 || type == Type::int16 ? -values / 2 : 0;
  return {lowest, lowest + values - 1};
}

}  // namespace keel
