#define BOOST_TEST_MODULE keel
#define BOOST_TEST_NO_MAIN
#include <algorithm>
#include <iostream>

#include "support/backend.hpp"

keel::Backend keel::test::backend_under_test() {
  const char* wanted = std::getenv("KEEL_TEST_BACKEND");
  if (wanted == nullptr) return available_backends().back();
  return static_cast<Backend>(std::ranges::find(kBackendNames, std::string_view(wanted)) -
                              kBackendNames.begin());
}

int main(int count, char** arguments) {
  constexpr int kSkipped = 77;
  const auto present = keel::available_backends();
  // An emulated processor says which backend it must lead to, so that a skip cannot hide a fault.
  const char* best = std::getenv("KEEL_TEST_BEST");
  if (best != nullptr && std::string_view(best) != name(present.back())) {
    std::cerr << "The best backend is " << name(present.back()) << ", not " << best << "\n";
    return EXIT_FAILURE;
  }
  const keel::Backend tested = keel::test::backend_under_test();
  if (tested == keel::Backend::hip ? keel::count_devices() == 0
                                   : !std::ranges::contains(present, tested)) {
    // The launcher, and a run that is meant for a GPU, must not pass by skipping.
    return std::getenv("KEEL_TEST_NEEDS_GPU") != nullptr ? EXIT_FAILURE : kSkipped;
  }
  cv::setNumThreads(0);
  return boost::unit_test::unit_test_main(&init_unit_test, count, arguments);
}
