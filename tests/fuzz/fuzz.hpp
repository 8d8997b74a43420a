#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>

#include "keel/error.hpp"

/// Each target defines it. A keel::Error is a right answer, and any other way out is a fault.
void fuzz(FuzzedDataProvider& data);

inline void require(bool holds) {
  if (!holds) std::abort();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes,
                                      size_t size) {  // NOLINT(misc-definitions-in-headers)
  FuzzedDataProvider data(bytes, size);
  try {
    fuzz(data);
  } catch (const keel::Error& error) {
    require(*error.what() != '\0');
  }
  return 0;
}
