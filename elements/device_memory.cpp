#include "elements/device_memory.hpp"

#include <mutex>

namespace keel::gst {
namespace {

constexpr const char* kMemoryType = "KeelHIP";

/// What a memory and its shares have in common.
struct Storage {
  std::shared_ptr<Device> device;
  std::shared_ptr<void> data;
  std::mutex mutex;
  std::shared_ptr<std::byte> pinned;
  int maps = 0;
};

struct DeviceMemory : GstMemory {
  std::shared_ptr<Storage> storage;
};

Storage& storage_of(GstMemory* memory) { return *static_cast<DeviceMemory*>(memory)->storage; }

gpointer map(GstMemory* memory, GstMapInfo* /*info*/, gsize /*size*/) noexcept try {
  Storage& storage = storage_of(memory);
  const auto bytes = static_cast<int64_t>(memory->maxsize);
  const std::scoped_lock lock(storage.mutex);
  if (!storage.pinned) storage.pinned = storage.device->allocate_pinned(bytes);
  if (storage.maps == 0) {
    storage.device->download(storage.pinned.get(), storage.data.get(), bytes);
    storage.device->finish();
  }
  ++storage.maps;
  return storage.pinned.get();
} catch (const std::exception& error) {
  GST_ERROR("cannot map device memory: %s", error.what());
  return nullptr;
}

void unmap(GstMemory* memory, GstMapInfo* info) noexcept try {
  Storage& storage = storage_of(memory);
  const std::scoped_lock lock(storage.mutex);
  --storage.maps;
  if ((info->flags & GST_MAP_WRITE) == 0) return;
  storage.device->upload(storage.data.get(), storage.pinned.get(),
                         static_cast<int64_t>(memory->maxsize));
  storage.device->finish();
} catch (const std::exception& error) {
  // Unmapping cannot fail, so the next reader is made to: a memory without data does not map.
  GST_ERROR("cannot write device memory: %s", error.what());
  storage_of(memory).data.reset();
}

GstMemory* share(GstMemory* memory, gssize offset, gssize size) noexcept {
  auto* part = new (std::nothrow) DeviceMemory{{}, static_cast<DeviceMemory*>(memory)->storage};
  if (part == nullptr) return nullptr;
  gst_memory_init(part, GST_MEMORY_FLAG_READONLY, memory->allocator,
                  memory->parent != nullptr ? memory->parent : memory, memory->maxsize, 0,
                  memory->offset + offset, size < 0 ? memory->size - offset : size);
  return part;
}

GType allocator_type() {
  static const GType kType = g_type_register_static_simple(
      GST_TYPE_ALLOCATOR, "GstKeelHipAllocator", sizeof(GstAllocatorClass),
      [](gpointer allocator_class, gpointer) {
        GST_ALLOCATOR_CLASS(allocator_class)->free = [](GstAllocator*, GstMemory* memory) {
          delete static_cast<DeviceMemory*>(memory);
        };
      },
      sizeof(GstAllocator),
      [](GTypeInstance* instance, gpointer) {
        auto* allocator = reinterpret_cast<GstAllocator*>(instance);
        allocator->mem_type = kMemoryType;
        allocator->mem_map_full = map;
        allocator->mem_unmap_full = unmap;
        allocator->mem_share = share;
        GST_OBJECT_FLAG_SET(allocator, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
      },
      {});
  return kType;
}

}  // namespace

GstMemory* new_device_memory(std::shared_ptr<Device> device, std::shared_ptr<void> memory,
                             int64_t bytes) {
  auto storage = std::make_shared<Storage>();
  storage->device = std::move(device);
  storage->data = std::move(memory);
  auto* made = new DeviceMemory{{}, std::move(storage)};
  const Owned<GstObject> allocator(
      GST_OBJECT(gst_object_ref_sink(g_object_new(allocator_type(), nullptr))));
  gst_memory_init(made, {}, GST_ALLOCATOR(allocator.get()), nullptr, bytes, 0, 0, bytes);
  return made;
}

DeviceAddress device_address(GstMemory* memory) {
  if (!gst_memory_is_type(memory, kMemoryType) || !storage_of(memory).data) return {};
  const Storage& storage = storage_of(memory);
  return {storage.device, static_cast<std::byte*>(storage.data.get()) + memory->offset};
}

bool names_device(const GstCaps* caps, guint index) {
  const GstCapsFeatures* features = gst_caps_get_features(caps, index);
  return !gst_caps_features_is_any(features) &&
         gst_caps_features_contains(features, kDeviceFeature);
}

Owned<GstCaps> in_device_memory(const GstCaps* caps) {
  Owned<GstCaps> copy(gst_caps_copy(caps));
  gst_caps_set_features_simple(copy.get(), gst_caps_features_new(kDeviceFeature, nullptr));
  return copy;
}

Owned<GstCaps> select_memory(const GstCaps* caps, bool on_device) {
  Owned<GstCaps> selected(gst_caps_new_empty());
  for (guint index = 0; index < gst_caps_get_size(caps); ++index) {
    if (names_device(caps, index) != on_device) continue;
    gst_caps_append_structure(selected.get(),
                              gst_structure_copy(gst_caps_get_structure(caps, index)));
  }
  return selected;
}

}  // namespace keel::gst
