// The part of HIP that Keel's module uses, on the host, so that tests can run the device source.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __device__
#define __global__
#define __launch_bounds__(...)
#define __forceinline__ inline
// One block runs at a time.
#define __shared__ static

struct dim3 {
  explicit dim3(uint32_t size = 0) : x(size) {}
  uint32_t x;
};
extern dim3 blockIdx;
extern dim3 threadIdx;

void __syncthreads();
double __shfl_down(double value, int distance, int width);
inline float __uint_as_float(uint32_t bits) { return std::bit_cast<float>(bits); }
inline uint32_t __float_as_uint(float value) { return std::bit_cast<uint32_t>(value); }
// The C library has functions of these names.
#define __expf expf
#define __fdividef(a, b) ((a) / (b))
// NOLINTEND(bugprone-reserved-identifier)

enum hipError_t { hipSuccess, hipErrorInvalidValue, hipErrorOutOfMemory, hipErrorLaunchFailure };
enum hipMemcpyKind { hipMemcpyHostToDevice, hipMemcpyDeviceToHost };
enum { hipEventDisableTiming, hipStreamNonBlocking, hipMemoryTypeDevice };
using hipStream_t = struct Queue*;
using hipEvent_t = struct Place*;

struct hipPointerAttribute_t {
  int type;
  int device;
};

hipError_t hipGetLastError();
const char* hipGetErrorString(hipError_t error);
hipError_t hipGetDeviceCount(int* count);
hipError_t hipGetDevice(int* id);
hipError_t hipSetDevice(int id);

hipError_t hipMalloc(void** memory, size_t bytes);
hipError_t hipFree(void* memory);
hipError_t hipHostMalloc(void** memory, size_t bytes, unsigned flags);
hipError_t hipHostFree(void* memory);
hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* memory);
hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream);
hipError_t hipMemsetAsync(void* to, int value, size_t bytes, hipStream_t stream);

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags);
hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags);
hipError_t hipEventDestroy(hipEvent_t event);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream);
hipError_t hipEventSynchronize(hipEvent_t event);

void queue_kernel(std::function<void()> kernel, dim3 blocks, dim3 threads, hipStream_t stream);

template <class Arguments>
void hipLaunchKernelGGL(void (*kernel)(Arguments), dim3 blocks, dim3 threads, int /*shared*/,
                        hipStream_t stream, const Arguments& arguments) {
  static_assert(sizeof(Arguments) <= 4096, "a GPU takes no more");
  queue_kernel([=] { kernel(arguments); }, blocks, threads, stream);
}
