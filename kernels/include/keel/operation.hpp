#pragma once

#include <memory>
#include <vector>

#include "keel/backend.hpp"
#include "keel/source.hpp"

namespace keel {

class Engine;

enum class Activation { none, relu, silu, gelu };

/// The real, unrounded statistics of a run, in row-major order.
struct Statistics {
  Shape shape;
  std::vector<double> mean;
  /// Of Normalize, where it was computed.
  std::vector<double> std;
  /// Of GroupNorm, where it was computed.
  std::vector<double> variance;
};

/// Create an operation once, reshape it when views or options change, and run it on each frame.
///
/// Creating and reshaping throw Error, and after a failed reshape nothing can run. An operation
/// copies its options and keeps no pointer. It serves one thread at a time.
class KEEL_API Operation {
 public:
  explicit Operation(const Execution& execution = {});
  Operation(Operation&&) noexcept;
  Operation& operator=(Operation&&) noexcept;
  virtual ~Operation();

  /// The backend whose kernels run; never Backend::automatic.
  [[nodiscard]] Backend backend() const;

  /// Writes every element of the output, which must not overlap an input. It allocates nothing,
  /// but for the threads that the first large frame starts, and the hip backend's staging.
  ///
  /// The hip backend takes host or device memory for each pointer. It has finished reading host
  /// memory when it returns, and writing it too; an output on the device is only queued.
  void run(const Planes& input, void* output) { run(input, Planes{}, output); }
  void run(const void* input, void* output) { run(Planes{input}, output); }

  /// For an Arith whose operand is a Source.
  void run(const Planes& input, const Planes& operand, void* output);
  void run(const void* input, const void* operand, void* output) {
    run(Planes{input}, Planes{operand}, output);
  }

  /// The last run's statistics, if the options had keep_statistics.
  [[nodiscard]] Statistics statistics() const;

 protected:
  [[nodiscard]] Engine& engine() const { return *engine_; }

 private:
  std::unique_ptr<Engine> engine_;
};

}  // namespace keel
