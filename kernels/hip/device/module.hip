// The module's door, and every call to the GPU's runtime but launches. The kernels are headers,
// since each file that hipcc compiles costs seconds.
#include <atomic>
#include <string>

#include "hip/device/affine.hpp"
#include "hip/device/arith.hpp"
#include "hip/device/depthwise.hpp"
#include "hip/device/groups.hpp"
#include "hip/device/meter.hpp"
#include "hip/device/moments.hpp"
#include "hip/device/sample.hpp"

namespace keel::hip {
namespace {

/// The runtime keeps its last error until it is asked, and would give it again after a launch.
bool succeeded(hipError_t status) {
  if (status != hipSuccess) static_cast<void>(hipGetLastError());
  return status == hipSuccess;
}

void check(hipError_t status, const std::string& action) {
  if (!succeeded(status))
    throw Error("the GPU failed to " + action + ": " + hipGetErrorString(status));
}

/// Makes a device the thread's current one, and then gives the application's back.
class Current {
 public:
  explicit Current(int id) {
    if (!succeeded(hipGetDevice(&before_)) || before_ == id) before_ = -1;
    check(hipSetDevice(id), "start");
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    if (before_ >= 0) succeeded(hipSetDevice(before_));
  }

 private:
  int before_ = -1;
};

/// HIP 6 renamed the member.
template <class Attributes>
bool is_device_memory(const Attributes& attributes) {
  if constexpr (requires { attributes.type; }) {
    return attributes.type == hipMemoryTypeDevice;
  } else {
    return attributes.memoryType == hipMemoryTypeDevice;
  }
}

using Event = std::shared_ptr<std::remove_pointer_t<hipEvent_t>>;

class Stream final : public Gpu {
 public:
  Stream(int id, hipStream_t stream) : id_(id), stream_(stream), owns_(stream == nullptr) {
    const Current current(id_);
    if (owns_) check(hipStreamCreateWithFlags(&stream_, hipStreamNonBlocking), "make a stream");
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() override {
    if (owns_) succeeded(hipStreamDestroy(stream_));
  }

  [[nodiscard]] int id() const override { return id_; }
  [[nodiscard]] void* stream() const override { return stream_; }
  [[nodiscard]] Transfers transfers() const override { return {uploads_, downloads_}; }

  std::shared_ptr<std::byte> allocate(int64_t bytes) override {
    const Current current(id_);
    void* memory = nullptr;
    check(hipMalloc(&memory, bytes), "allocate " + std::to_string(bytes) + " bytes");
    return {static_cast<std::byte*>(memory), [](std::byte* own) { succeeded(hipFree(own)); }};
  }

  std::shared_ptr<std::byte> allocate_pinned(int64_t bytes) override {
    const Current current(id_);
    void* memory = nullptr;
    check(hipHostMalloc(&memory, bytes, 0), "pin " + std::to_string(bytes) + " bytes");
    return {static_cast<std::byte*>(memory), [](std::byte* own) { succeeded(hipHostFree(own)); }};
  }

  void upload(void* to, const void* from, int64_t bytes) override {
    const Current current(id_);
    check(hipMemcpyAsync(to, from, bytes, hipMemcpyHostToDevice, stream_), "upload");
    ++uploads_;
  }

  void download(void* to, const void* from, int64_t bytes) override {
    const Current current(id_);
    check(hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToHost, stream_), "download");
    ++downloads_;
  }

  void fill(void* to, uint8_t value, int64_t bytes) override {
    const Current current(id_);
    check(hipMemsetAsync(to, value, bytes, stream_), "fill memory");
  }

  void finish() override { mark()(); }

  std::function<void()> mark() override {
    return [event = record()] { check(hipEventSynchronize(event.get()), "finish its work"); };
  }

  void follow(Device& other) override {
    if (other.stream() == stream_) return;
    const Event event = static_cast<Stream&>(other).record();
    const Current current(id_);
    check(hipStreamWaitEvent(stream_, event.get(), 0), "order its streams");
  }

  [[nodiscard]] bool holds(const void* memory) const override {
    hipPointerAttribute_t attributes{};
    // To HIP, asking about ordinary host memory is an error.
    if (!succeeded(hipPointerGetAttributes(&attributes, memory)) || !is_device_memory(attributes))
      return false;
    if (attributes.device == id_) return true;
    throw Error("a tensor lies on GPU " + std::to_string(attributes.device) +
                ", but device-id is " + std::to_string(id_) +
                "; use one GPU, or pass it through the host");
  }

  void launch(const Launch& launch) override {
    const Current current(id_);
    std::visit([&](const auto& kind) { start(kind, stream_); }, launch);
    check(hipGetLastError(), "start a kernel");
  }

 private:
  Event record() {
    const Current current(id_);
    hipEvent_t made = nullptr;
    check(hipEventCreateWithFlags(&made, hipEventDisableTiming), "make an event");
    Event event(made, [](hipEvent_t own) { succeeded(hipEventDestroy(own)); });
    check(hipEventRecord(made, stream_), "record an event");
    return event;
  }

  int id_;
  hipStream_t stream_;
  bool owns_;
  std::atomic<int64_t> uploads_ = 0;
  std::atomic<int64_t> downloads_ = 0;
};

int count_devices() {
  int count = 0;
  return succeeded(hipGetDeviceCount(&count)) ? count : 0;
}

std::shared_ptr<Gpu> open(int id, void* stream) {
  return std::make_shared<Stream>(id, static_cast<hipStream_t>(stream));
}

}  // namespace

const Module* keel_hip_module() {
  static const Module kModule{KEEL_VERSION, count_devices, open};
  return &kModule;
}

}  // namespace keel::hip
