// The work that the benchmark times and the instruction counter counts.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "keel/keel.hpp"

namespace keel::bench {

enum class Kind { normalize, group_norm, mean, arith, depthwise };

inline constexpr std::array kKindNames = {"normalize", "group norm", "mean", "arith", "depthwise"};
inline constexpr std::array kImagenetMean = {0.485F, 0.456F, 0.406F};
inline constexpr std::array kImagenetStd = {0.229F, 0.224F, 0.225F};
inline constexpr float kPadValue = 114;

struct Case {
  std::string name;
  Kind kind;
  /// A GStreamer video format, whose rows have no padding; empty for a tensor.
  std::string format;
  /// For video, the picture as nhwc.
  View input;
  View output;
  /// The peer that must have run for the ratio to count.
  std::string required_peer{};
  /// Normalize: computed statistics, and not ImageNet's.
  bool computed = false;
  std::optional<std::string> axes{};
  Fit fit = Fit::stretch;
  Filter filter = Filter::bilinear;
  int groups = 32;
  Activation activation = Activation::none;
  Arith::Op op = Arith::Op::sub;
  /// Of the input's layout, and dense.
  View operand{};
  int stride = 1;

  [[nodiscard]] int width() const { return static_cast<int>(size_on(input, 'w')); }
  [[nodiscard]] int height() const { return static_cast<int>(size_on(input, 'h')); }
  [[nodiscard]] bool resizes() const {
    return kind == Kind::normalize && size_on(output, 'w') != width();
  }
  /// Only the library takes such a tensor.
  [[nodiscard]] bool is_padded() const { return !input.strides.empty(); }
  [[nodiscard]] Source source() const;
  /// Without padding.
  [[nodiscard]] int64_t input_bytes() const;
  [[nodiscard]] int64_t input_span() const {
    return is_padded() ? input.offset + input.strides[0] : input_bytes();
  }
  [[nodiscard]] int64_t operand_bytes() const {
    return kind == Kind::arith ? dense_bytes(operand.type, operand.shape) : 0;
  }
  [[nodiscard]] int64_t output_bytes() const { return dense_bytes(output.type, output.shape); }
  /// The element and its properties, as on a launch line.
  [[nodiscard]] std::string element() const;
};

/// Bytes on a page boundary.
class Memory {
 public:
  explicit Memory(int64_t size);

  template <class T = uint8_t>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(memory_.get());
  }

 private:
  std::shared_ptr<void> memory_;
};

/// A smooth picture, or noise.
Memory make_input(const Case& work);
Memory make_noise(Type type, int64_t bytes, unsigned seed);
Parameter gamma_of(const Case& work);
Parameter beta_of(const Case& work);

/// The weights of each channel of a depthwise filter, and their scale.
inline constexpr std::array<int8_t, 9> kWeights = {-13, 27, 5, 41, 127, -38, 9, -96, 17};
inline constexpr float kWeightScale = 0.0047F;

/// The mean absolute difference of two outputs, as floats if they are float32 and else as bytes.
double mean_distance(const Case& work, const void* a, const void* b);
/// Resizers differ in where they sample, and integer results in how they round.
double bound_for(const Case& work);

/// What all contenders of a case share.
struct Stage {
  const Case& work;
  Memory input;
  Memory output;
  Execution execution;
  Memory operand = make_noise(work.operand.type, work.operand_bytes(), 2);
};

using Runner = std::function<void()>;

std::shared_ptr<Operation> plan(const Stage& stage);
Runner library_runner(const Stage& stage);

}  // namespace keel::bench
