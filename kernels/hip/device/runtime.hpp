// HIP, or the part of it that Keel uses in CUDA's words.
#pragma once

#ifdef __NVCC__
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#define hipError_t cudaError_t
#define hipEventCreateWithFlags cudaEventCreateWithFlags
#define hipEventDestroy cudaEventDestroy
#define hipEventDisableTiming cudaEventDisableTiming
#define hipEventRecord cudaEventRecord
#define hipEventSynchronize cudaEventSynchronize
#define hipEvent_t cudaEvent_t
#define hipFree cudaFree
#define hipGetDevice cudaGetDevice
#define hipGetDeviceCount cudaGetDeviceCount
#define hipGetErrorString cudaGetErrorString
#define hipGetLastError cudaGetLastError
#define hipHostFree cudaFreeHost
#define hipHostMalloc cudaHostAlloc
#define hipLaunchKernelGGL(kernel, blocks, threads, shared, stream, ...) \
  kernel<<<blocks, threads, shared, stream>>>(__VA_ARGS__)
#define hipMalloc cudaMalloc
#define hipMemcpyAsync cudaMemcpyAsync
#define hipMemcpyDeviceToHost cudaMemcpyDeviceToHost
#define hipMemcpyHostToDevice cudaMemcpyHostToDevice
#define hipMemoryTypeDevice cudaMemoryTypeDevice
#define hipMemsetAsync cudaMemsetAsync
#define hipPointerAttribute_t cudaPointerAttributes
#define hipPointerGetAttributes cudaPointerGetAttributes
#define hipSetDevice cudaSetDevice
#define hipStreamCreateWithFlags cudaStreamCreateWithFlags
#define hipStreamDestroy cudaStreamDestroy
#define hipStreamNonBlocking cudaStreamNonBlocking
#define hipStreamWaitEvent cudaStreamWaitEvent
#define hipStream_t cudaStream_t
#define hipSuccess cudaSuccess
#else
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>
#endif

#include "hip/launches.hpp"

/// A kernel with few enough registers that three blocks share a multiprocessor.
#define KEEL_LEAN_KERNEL __global__ __launch_bounds__(kBlock, 3)

namespace keel::hip {

/// The value of the lane `distance` further in a team. Every lane of the wavefront must call it.
__device__ inline double from_lane_above(double value, int distance, int team) {
#ifdef __NVCC__
  return __shfl_down_sync(~0U, value, distance, team);
#else
  return __shfl_down(value, distance, team);
#endif
}

/// 1 / (1 + exp(-x)), within a few units in the last place, or 0 where that is subnormal.
__device__ inline float sigmoid(float x) {
#ifdef __NVCC__
  // Without their care for subnormals, these take half the instructions.
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x * -1.44269504F));
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(1 + result));
  return result;
#else
  return __fdividef(1, 1 + __expf(-x));
#endif
}

/// The thread's number in its launch.
__device__ inline int64_t thread_number() { return int64_t{blockIdx.x} * kBlock + threadIdx.x; }

/// Queues at least this many threads.
template <class Arguments>
void start(void (*kernel)(Arguments), int64_t threads, hipStream_t stream,
           const Arguments& arguments) {
  hipLaunchKernelGGL(kernel, dim3(static_cast<uint32_t>(divide_up(threads, kBlock))), dim3(kBlock),
                     0, stream, arguments);
}

}  // namespace keel::hip
