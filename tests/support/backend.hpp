#pragma once

#include "support/reference.hpp"

namespace keel::test {

/// The backend that KEEL_TEST_BACKEND names, or else the best.
Backend backend_under_test();

/// An operation on that backend.
template <class Kind>
Kind make(int threads = 0) {
  Kind operation({backend_under_test(), threads});
  BOOST_REQUIRE_EQUAL(name(operation.backend()), name(backend_under_test()));
  return operation;
}

/// Runs a fresh operation twice, so that nothing may be left over from the first run.
template <class Kind>
Tensor run(const typename Kind::Options& options, const Tensor& input, const View& view,
           int threads = 0) {
  Tensor output(view);
  Kind operation = make<Kind>(threads);
  operation.reshape(options, input.view, output.view);
  operation.run(input.data(), output.data());
  const std::vector<uint8_t> first = output.bytes();
  output.poison();
  operation.run(input.data(), output.data());
  BOOST_CHECK(output.bytes() == first);
  return output;
}

}  // namespace keel::test
