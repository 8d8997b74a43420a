#pragma once

#include <cstdint>
#include <locale>
#include <sstream>
#include <string>
#include <vector>

#include "keel/error.hpp"

namespace keel {

/// Prints a shape as numpy does: (1, 3, 224, 224).
KEEL_API std::ostream& operator<<(std::ostream& stream, const std::vector<int64_t>& shape);

/// The parts as one string, whatever the locale.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  stream.precision(8);
  (stream << ... << parts);
  return stream.str();
}

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw Error(concat(parts...));
}

}  // namespace keel
