// Loads the module when a GPU is first asked for, so that libkeel needs no ROCm.
#include <dlfcn.h>

#include "hip/launches.hpp"
#include "keel/message.hpp"

namespace keel {
namespace {

struct Loaded {
  const hip::Module* module = nullptr;
  std::string failure;
};

Loaded load() {
  void* library = dlopen("libkeel-hip.so", RTLD_NOW | RTLD_LOCAL);
  void* door = library != nullptr ? dlsym(library, "keel_hip_module") : nullptr;
  if (door == nullptr) return {nullptr, concat("its module did not load: ", dlerror())};
  const hip::Module* module = reinterpret_cast<decltype(&hip::keel_hip_module)>(door)();
  if (std::string_view(module->version) == KEEL_VERSION) return {module, "there is no GPU"};
  return {nullptr, concat("its module is of Keel ", module->version, ", not " KEEL_VERSION)};
}

const Loaded& loaded() {
  static const Loaded kLoaded = load();
  return kLoaded;
}

}  // namespace

int count_devices() { return loaded().module != nullptr ? loaded().module->count_devices() : 0; }

std::shared_ptr<Device> Device::open(int id, void* stream) {
  const int count = count_devices();
  if (count == 0) refuse_backend(Backend::hip, loaded().failure);
  if (id < 0 || id >= count) fail("device-id is ", id, "; the GPUs here are 0 to ", count - 1);
  return loaded().module->open(id, stream);
}

}  // namespace keel
