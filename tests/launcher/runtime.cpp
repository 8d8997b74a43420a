// HIP's memory, streams and events, as strict as a GPU may be: a stream does nothing until someone
// waits for it, device memory starts dirty and ends at a guard page, and the host cannot touch it.
//
// KEEL_TEST_FAIL=allocate or launch makes those calls fail.
#include <hip/hip_runtime.h>
#include <sys/mman.h>

#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "threads.hpp"

struct Queue : std::enable_shared_from_this<Queue> {
  std::deque<std::function<void()>> work;
  uint64_t queued = 0;

  void add(std::function<void()> task) {
    work.push_back(std::move(task));
    ++queued;
  }

  void run_to(uint64_t end) {
    for (; queued - work.size() < end; work.pop_front()) work.front()();
  }
};

struct Place {
  std::shared_ptr<Queue> queue;
  uint64_t end = 0;
};

namespace {

constexpr size_t kPage = 4096;
constexpr int kDevices = 2;

struct Allocation {
  std::byte* pages;
  size_t page_bytes;
  size_t bytes;
  /// Below 0 for pinned memory.
  int device;
};

std::mutex mutex;
std::map<const std::byte*, Allocation, std::greater<>> allocations;
std::map<Queue*, std::shared_ptr<Queue>> queues;
thread_local int current_device = 0;
thread_local hipError_t last_error = hipSuccess;

bool is_told_to_fail(std::string_view call) {
  const char* told = std::getenv("KEEL_TEST_FAIL");
  return told != nullptr && call == told;
}

const Allocation* find(const void* memory) {
  const auto* address = static_cast<const std::byte*>(memory);
  const auto found = allocations.lower_bound(address);
  return found != allocations.end() && address < found->first + found->second.bytes ? &found->second
                                                                                    : nullptr;
}

void protect(int access) {
  for (const auto& [start, allocation] : allocations) {
    if (allocation.device >= 0) mprotect(allocation.pages, allocation.page_bytes, access);
  }
}

void run(Queue& queue, uint64_t end) {
  if (queue.queued - queue.work.size() >= end) return;
  protect(PROT_READ | PROT_WRITE);
  queue.run_to(end);
  protect(PROT_NONE);
}

hipError_t allocate(void** memory, size_t bytes, int device) {
  if (is_told_to_fail("allocate")) return last_error = hipErrorOutOfMemory;
  const std::scoped_lock lock(mutex);
  const size_t page_bytes = (bytes + kPage - 1) / kPage * kPage;
  auto* pages = static_cast<std::byte*>(
      mmap(nullptr, page_bytes + kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages, page_bytes, PROT_READ | PROT_WRITE);
  std::memset(pages, 0xCB, page_bytes);
  if (device >= 0) mprotect(pages, page_bytes, PROT_NONE);
  std::byte* start = pages + (page_bytes - bytes) / 16 * 16;
  allocations[start] = {pages, page_bytes, bytes, device};
  *memory = start;
  return hipSuccess;
}

}  // namespace

hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }

const char* hipGetErrorString(hipError_t error) {
  return error == hipErrorOutOfMemory ? "out of memory" : "failure";
}

hipError_t hipGetDeviceCount(int* count) { return *count = kDevices, hipSuccess; }
hipError_t hipGetDevice(int* id) { return *id = current_device, hipSuccess; }
hipError_t hipSetDevice(int id) { return current_device = id, hipSuccess; }

hipError_t hipMalloc(void** memory, size_t bytes) {
  return allocate(memory, bytes, current_device);
}
hipError_t hipHostMalloc(void** memory, size_t bytes, unsigned) {
  return allocate(memory, bytes, -1);
}
hipError_t hipHostFree(void* memory) { return hipFree(memory); }

hipError_t hipFree(void* memory) {
  const std::scoped_lock lock(mutex);
  for (const auto& [key, queue] : queues) run(*queue, queue->queued);
  const Allocation allocation = allocations.extract(static_cast<std::byte*>(memory)).mapped();
  munmap(allocation.pages, allocation.page_bytes + kPage);
  return hipSuccess;
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* memory) {
  const std::scoped_lock lock(mutex);
  const Allocation* allocation = find(memory);
  if (allocation == nullptr) return last_error = hipErrorInvalidValue;
  *attributes = {allocation->device >= 0 ? hipMemoryTypeDevice : 0, allocation->device};
  return hipSuccess;
}

hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream) {
  const std::scoped_lock lock(mutex);
  const bool up = kind == hipMemcpyHostToDevice;
  const Allocation* device = find(up ? to : from);
  if (device == nullptr || device->device < 0) return last_error = hipErrorInvalidValue;
  if (up && find(from) == nullptr) {
    // Memory that is not pinned is read before the call returns.
    const auto* first = static_cast<const std::byte*>(from);
    stream->add(
        [=, copy = std::vector(first, first + bytes)] { std::memcpy(to, copy.data(), bytes); });
  } else {
    stream->add([=] { std::memcpy(to, from, bytes); });
  }
  return hipSuccess;
}

hipError_t hipMemsetAsync(void* to, int value, size_t bytes, hipStream_t stream) {
  const std::scoped_lock lock(mutex);
  stream->add([=] { std::memset(to, value, bytes); });
  return hipSuccess;
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned) {
  const std::scoped_lock lock(mutex);
  const auto queue = std::make_shared<Queue>();
  queues[*stream = queue.get()] = queue;
  return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  const std::scoped_lock lock(mutex);
  run(*stream, stream->queued);
  queues.erase(stream);
  return hipSuccess;
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned) {
  const std::scoped_lock lock(mutex);
  stream->add([place = *event] { place.queue->run_to(place.end); });
  return hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned) {
  return *event = new Place, hipSuccess;
}
hipError_t hipEventDestroy(hipEvent_t event) { return delete event, hipSuccess; }

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  const std::scoped_lock lock(mutex);
  *event = {stream->shared_from_this(), stream->queued};
  return hipSuccess;
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  const std::scoped_lock lock(mutex);
  run(*event->queue, event->end);
  return hipSuccess;
}

void queue_kernel(std::function<void()> kernel, dim3 blocks, dim3 threads, hipStream_t stream) {
  if (is_told_to_fail("launch") || blocks.x == 0) {
    last_error = hipErrorLaunchFailure;
    return;
  }
  const std::scoped_lock lock(mutex);
  stream->add([=, own = std::move(kernel)] { run_kernel(own, blocks.x, threads.x); });
}
