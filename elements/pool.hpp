#pragma once

#include "elements/owners.hpp"

namespace keel::gst {

/// Output buffers on whole cache lines, which come back to be used again.
class OutputPool {
 public:
  /// Throws if there is no memory. The bytes are 0 until something writes them.
  Owned<GstBuffer> acquire(int64_t size);

 private:
  struct Retire {
    void operator()(GstBufferPool* pool) const;
  };

  std::unique_ptr<GstBufferPool, Retire> pool_;
  int64_t capacity_ = 0;
};

}  // namespace keel::gst
