#include "elements/pool.hpp"

#include "keel/message.hpp"

namespace keel::gst {
namespace {

struct GstKeelPool {
  GstBufferPool parent;
  gsize size;
};

/// GStreamer's own allocator aborts when memory runs out.
GstFlowReturn allocate(GstBufferPool* pool, GstBuffer** buffer,
                       GstBufferPoolAcquireParams* /*params*/) {
  const gsize size = reinterpret_cast<GstKeelPool*>(pool)->size;
  // An output that lies a few lines further into its page than the input stalls the loads.
  const gsize alignment = size >= 64 << 10 ? 4096 : 64;
  // Zeroed, so that the padding of video rows never shows what the heap held.
  auto* memory = static_cast<std::byte*>(g_try_malloc0(size + alignment));
  if (memory == nullptr) return GST_FLOW_ERROR;
  std::byte* aligned = memory + -reinterpret_cast<uintptr_t>(memory) % alignment;
  *buffer = gst_buffer_new_wrapped_full({}, aligned, size, 0, size, memory, g_free);
  return GST_FLOW_OK;
}

GType pool_type() {
  static const GType kType =
      g_type_register_static_simple(GST_TYPE_BUFFER_POOL, "GstKeelPool", sizeof(GstBufferPoolClass),
                                    [](gpointer pool_class, gpointer) {
                                      GST_BUFFER_POOL_CLASS(pool_class)->alloc_buffer = allocate;
                                    },
                                    sizeof(GstKeelPool), nullptr, {});
  return kType;
}

}  // namespace

void OutputPool::Retire::operator()(GstBufferPool* pool) const {
  gst_buffer_pool_set_active(pool, FALSE);
  gst_object_unref(pool);
}

Owned<GstBuffer> OutputPool::acquire(int64_t size) {
  // Flexible tensors change their size with every frame, and can share larger buffers.
  if (size > capacity_ || size < capacity_ / 16) {
    pool_.reset(GST_BUFFER_POOL(gst_object_ref_sink(g_object_new(pool_type(), nullptr))));
    capacity_ = size;
    reinterpret_cast<GstKeelPool*>(pool_.get())->size = size;
    GstStructure* config = gst_buffer_pool_get_config(pool_.get());
    gst_buffer_pool_config_set_params(config, nullptr, size, 0, 0);
    gst_buffer_pool_set_config(pool_.get(), config);
    gst_buffer_pool_set_active(pool_.get(), TRUE);
  }
  GstBuffer* buffer = nullptr;
  if (gst_buffer_pool_acquire_buffer(pool_.get(), &buffer, nullptr) != GST_FLOW_OK) {
    fail("there is no memory for an output buffer of ", size, " bytes");
  }
  if (size != capacity_) gst_buffer_resize(buffer, 0, static_cast<gssize>(size));
  return Owned<GstBuffer>(buffer);
}

}  // namespace keel::gst
