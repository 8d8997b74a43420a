#pragma once

#include <stdexcept>

#define KEEL_API __attribute__((visibility("default")))

namespace keel {

/// Every refusal of the library. The message names the value and the rule that it breaks.
class KEEL_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace keel
