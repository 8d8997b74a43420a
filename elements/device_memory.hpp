// Memory on a GPU, and the caps that announce it.
#pragma once

#include "elements/owners.hpp"
#include "keel/device.hpp"

namespace keel::gst {

inline constexpr const char* kDeviceFeature = "memory:KeelHIP";

/// Its work is ordered on the device's stream. Mapping it copies to the host, and back if written.
GstMemory* new_device_memory(std::shared_ptr<Device> device, std::shared_ptr<void> memory,
                             int64_t bytes);

struct DeviceAddress {
  std::shared_ptr<Device> device;
  std::byte* data = nullptr;
};

/// Empty for any other kind of memory.
DeviceAddress device_address(GstMemory* memory);

/// Whether a structure names the feature itself, and does not just take any.
bool names_device(const GstCaps* caps, guint index);

Owned<GstCaps> in_device_memory(const GstCaps* caps);

/// The structures for device memory, or the others; with no feature either way.
Owned<GstCaps> select_memory(const GstCaps* caps, bool on_device);

}  // namespace keel::gst
