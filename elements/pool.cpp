#include "elements/pool.hpp"

#include "elements/device_memory.hpp"
#include "keel/message.hpp"

namespace keel::gst {
namespace {

struct GstKeelPool {
  GstBufferPool parent;
  OutputPool::Recipe* recipe;
};

/// GStreamer's own allocator aborts when memory runs out.
GstMemory* new_host_memory(gsize size) {
  // An output that lies a few lines further into its page than the input stalls the loads.
  const gsize alignment = size >= 64 << 10 ? 4096 : 64;
  // Zeroed, so that the padding of video rows never shows what the heap held.
  auto* memory = static_cast<std::byte*>(g_try_malloc0(size + alignment));
  if (memory == nullptr)
    fail("there is no memory for a buffer of ", size, " bytes; ask for a smaller output or type");
  std::byte* aligned = memory + -reinterpret_cast<uintptr_t>(memory) % alignment;
  return gst_memory_new_wrapped({}, aligned, size, 0, size, memory, g_free);
}

GstFlowReturn allocate(GstBufferPool* pool, GstBuffer** made,
                       GstBufferPoolAcquireParams* /*params*/) noexcept {
  auto& [size, device, host_bytes, failure] = *reinterpret_cast<GstKeelPool*>(pool)->recipe;
  try {
    Owned<GstBuffer> buffer(gst_buffer_new());
    const int64_t on_host = device ? host_bytes : size;
    if (on_host > 0) gst_buffer_append_memory(buffer.get(), new_host_memory(on_host));
    if (device) {
      const auto memory = device->allocate(size - on_host);
      device->fill(memory.get(), 0, size - on_host);
      gst_buffer_append_memory(buffer.get(), new_device_memory(device, memory, size - on_host));
    }
    *made = buffer.release();
    return GST_FLOW_OK;
  } catch (...) {
    failure = std::current_exception();
    return GST_FLOW_ERROR;
  }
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

Owned<GstBuffer> OutputPool::acquire(int64_t size, const std::shared_ptr<Device>& device,
                                     int64_t host_bytes) {
  const bool same_kind = device == recipe_.device && (!device || host_bytes == recipe_.host_bytes);
  // Flexible tensors change their size with every frame, and can share larger buffers.
  if (!same_kind || size > recipe_.size || size < recipe_.size / 16) {
    pool_.reset(GST_BUFFER_POOL(gst_object_ref_sink(g_object_new(pool_type(), nullptr))));
    recipe_ = {size, device, host_bytes, {}};
    reinterpret_cast<GstKeelPool*>(pool_.get())->recipe = &recipe_;
    GstStructure* config = gst_buffer_pool_get_config(pool_.get());
    gst_buffer_pool_config_set_params(config, nullptr, size, 0, 0);
    gst_buffer_pool_set_config(pool_.get(), config);
    gst_buffer_pool_set_active(pool_.get(), TRUE);
  }
  GstBuffer* buffer = nullptr;
  if (gst_buffer_pool_acquire_buffer(pool_.get(), &buffer, nullptr) != GST_FLOW_OK) {
    std::rethrow_exception(recipe_.failure);
  }
  if (size != recipe_.size) gst_buffer_resize(buffer, 0, static_cast<gssize>(size));
  return Owned<GstBuffer>(buffer);
}

}  // namespace keel::gst
