#pragma once

#include <cstddef>

#include "elements/owners.hpp"
#include "keel/message.hpp"

namespace keel::gst {

/// Some bytes of a buffer, mapped. Only the memories that hold them are touched.
class Mapping {
 public:
  Mapping(GstBuffer* buffer, int64_t first, int64_t size, GstMapFlags flags) : buffer_(buffer) {
    guint index = 0;
    guint length = 0;
    if (!gst_buffer_find_memory(buffer, first, size, &index, &length, &skipped_) ||
        !gst_buffer_map_range(buffer, index, static_cast<gint>(length), &info_, flags)) {
      fail("cannot map ", size, " bytes of a buffer; its memory must be open to the CPU");
    }
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { gst_buffer_unmap(buffer_, &info_); }

  [[nodiscard]] std::byte* data() const {
    return reinterpret_cast<std::byte*>(info_.data) + skipped_;
  }

 private:
  GstBuffer* buffer_;
  GstMapInfo info_{};
  gsize skipped_ = 0;
};

}  // namespace keel::gst
