#pragma once

#include <opencv2/core/cvdef.h>

#include <cstdint>

// NOLINTBEGIN(bugprone-reserved-identifier)
using __half = cv::float16_t;
inline __half __float2half_rn(float value) { return __half(value); }
inline float __half2float(__half value) { return value; }
inline __half __ushort_as_half(uint16_t bits) { return __half::fromBits(bits); }
inline uint16_t __half_as_ushort(__half value) { return value.bits(); }
// NOLINTEND(bugprone-reserved-identifier)
