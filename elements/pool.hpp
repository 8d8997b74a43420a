#pragma once

#include "elements/owners.hpp"
#include "keel/device.hpp"

namespace keel::gst {

/// Output buffers on whole cache lines, which come back to be used again.
class OutputPool {
 public:
  /// Throws if there is no memory. The bytes are 0 until something writes them. With a device,
  /// all but the first `host_bytes` lie on it.
  Owned<GstBuffer> acquire(int64_t size, const std::shared_ptr<Device>& device = {},
                           int64_t host_bytes = 0);

  struct Recipe {
    int64_t size = 0;
    std::shared_ptr<Device> device;
    int64_t host_bytes = 0;
    /// Why the last allocation failed.
    std::exception_ptr failure;
  };

 private:
  struct Retire {
    void operator()(GstBufferPool* pool) const;
  };

  /// The pool reads it only inside acquire().
  Recipe recipe_;
  std::unique_ptr<GstBufferPool, Retire> pool_;
};

}  // namespace keel::gst
