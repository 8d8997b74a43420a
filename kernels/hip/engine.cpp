// Runs plans on the GPU, and brings host memory to them and back through pinned staging.
#include <cstring>

#include "hip/plan.hpp"

namespace keel::hip {
namespace {

constexpr size_t kSlots = 2 * Planes{}.size();

/// Bytes from a run's pointer.
struct Span {
  int64_t first = INT64_MAX;
  int64_t end = INT64_MIN;

  [[nodiscard]] bool empty() const { return end < first; }

  void add(const Footprint& footprint) {
    int64_t lowest = footprint.view.offset;
    int64_t highest = lowest + size_of(footprint.view.type);
    for (size_t axis = 0; axis < kJobRank; ++axis) {
      const int64_t reach = (footprint.sizes[axis] - 1) * footprint.view.strides[axis];
      (reach < 0 ? lowest : highest) += reach;
    }
    first = std::min(first, lowest);
    end = std::max(end, highest);
  }
};

/// Copies the elements and leaves what lies between them alone.
void copy_elements(const Footprint& footprint, std::byte* to, const std::byte* from) {
  Nest<1> loops(footprint.sizes, {&footprint.view.strides});
  loops.origin[0] = footprint.view.offset;
  loops.add(size_of(footprint.view.type), {1});
  loops.simplify();
  const int64_t run = loops.rank() > 0 && loops[0].stride[0] == 1 ? loops.take(0).size : 1;
  loops.for_each([&](const auto& at) { std::memcpy(to + at[0], from + at[0], run); });
}

class HipEngine final : public Engine {
 public:
  explicit HipEngine(std::shared_ptr<Device> device)
      : gpu_(std::static_pointer_cast<Gpu>(std::move(device))), resources_(*gpu_) {}

  [[nodiscard]] Backend backend() const override { return Backend::hip; }

  void clear() override { plan_.reset(); }

  void plan(Job job) override {
    resources_.begin_plan();
    plan_ = std::visit([&](auto& kind) { return make_plan(std::move(kind), resources_); }, job);
    spans_ = {};
    written_ = {};
    for (const Footprint& footprint : plan_->inputs) spans_[footprint.slot].add(footprint);
    for (const Footprint& footprint : plan_->outputs) written_.add(footprint);
  }

  void run(const Buffers& buffers) override {
    Plan& plan = planned(plan_);
    Buffers on_device = upload(buffers);
    if (gpu_->holds(buffers.output + written_.first)) return plan.run(on_device);

    const int64_t bytes = written_.end - written_.first;
    std::byte* device = device_output_.reserve(*gpu_, bytes);
    std::byte* pinned = pinned_output_.reserve(*gpu_, bytes, true);
    on_device.output = device - written_.first;
    plan.run(on_device);
    gpu_->download(pinned, device, bytes);
    gpu_->finish();
    for (const Footprint& footprint : plan.outputs) {
      copy_elements(footprint, buffers.output, pinned - written_.first);
    }
  }

  void remember(double weight) override { resources_.record.weight = weight; }

  [[nodiscard]] Statistics statistics() const override { return planned(plan_).statistics(); }

 private:
  /// All planes that lie on the host go up together.
  Buffers upload(Buffers buffers) {
    const auto pointer = [&](size_t slot) -> const void*& {
      return slot < kSlots / 2 ? buffers.input[slot] : buffers.operand[slot - kSlots / 2];
    };
    std::array<std::optional<int64_t>, kSlots> places;
    int64_t bytes = 0;
    for (size_t slot = 0; slot < kSlots; ++slot) {
      const Span& span = spans_[slot];
      if (span.empty()) continue;
      check_has_memory(pointer(slot));
      if (gpu_->holds(bytes_of(pointer(slot)) + span.first)) continue;
      places[slot] = round_up(bytes, 256);
      bytes = *places[slot] + span.end - span.first;
    }
    if (bytes == 0) return buffers;

    if (wait_for_upload_) wait_for_upload_();
    std::byte* device = device_input_.reserve(*gpu_, bytes);
    std::byte* pinned = pinned_input_.reserve(*gpu_, bytes, true);
    for (size_t slot = 0; slot < kSlots; ++slot) {
      if (!places[slot]) continue;
      const Span& span = spans_[slot];
      std::memcpy(pinned + *places[slot], bytes_of(pointer(slot)) + span.first,
                  span.end - span.first);
      pointer(slot) = device + *places[slot] - span.first;
    }
    gpu_->upload(device, pinned, bytes);
    wait_for_upload_ = gpu_->mark();
    return buffers;
  }

  std::shared_ptr<Gpu> gpu_;
  Resources resources_;
  std::unique_ptr<Plan> plan_;
  std::array<Span, kSlots> spans_;
  Span written_;

  Block pinned_input_;
  Block device_input_;
  Block device_output_;
  Block pinned_output_;
  std::function<void()> wait_for_upload_;
};

}  // namespace

std::unique_ptr<Engine> make_engine(const Execution& execution) {
  return std::make_unique<HipEngine>(execution.device ? execution.device : Device::open());
}

}  // namespace keel::hip
