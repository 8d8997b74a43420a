#pragma once

#include <cstddef>

#include "elements/device_memory.hpp"
#include "keel/message.hpp"

namespace keel::gst {

/// Some bytes of a buffer, mapped. Only the memories that hold them are touched.
class Mapping {
 public:
  /// With `on_device`, bytes that lie on a GPU stay there.
  Mapping(GstBuffer* buffer, int64_t first, int64_t size, GstMapFlags flags, bool on_device = false)
      : buffer_(buffer) {
    guint index = 0;
    guint length = 0;
    const bool found =
        gst_buffer_find_memory(buffer, first, size, &index, &length, &skipped_) != FALSE;
    if (found && on_device && length == 1)
      address_ = device_address(gst_buffer_peek_memory(buffer, index));
    if (address_.device) return;
    if (!found || !gst_buffer_map_range(buffer, index, static_cast<gint>(length), &info_, flags)) {
      fail("cannot map ", size, " bytes of a buffer; its memory must be open to the CPU");
    }
    address_.data = reinterpret_cast<std::byte*>(info_.data);
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (!address_.device) gst_buffer_unmap(buffer_, &info_);
  }

  [[nodiscard]] std::byte* data() const { return address_.data + skipped_; }
  /// Null for bytes on the host.
  [[nodiscard]] const std::shared_ptr<Device>& device() const { return address_.device; }

 private:
  GstBuffer* buffer_;
  GstMapInfo info_{};
  DeviceAddress address_;
  gsize skipped_ = 0;
};

}  // namespace keel::gst
