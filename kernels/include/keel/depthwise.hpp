#pragma once

#include <array>
#include <optional>

#include "keel/operation.hpp"
#include "keel/parameter.hpp"

namespace keel {

/// A 3×3 correlation of each channel on its own, of uint8, int8 or float32.
class KEEL_API Depthwise : public Operation {
 public:
  /// `zero` is the real value 0, which an integer input stores as its zero point.
  enum class Border { zero, replicate };
  enum class Activation { none, relu, relu6, abs };

  struct Steps {
    int64_t down = 1;
    int64_t across = 1;
  };

  struct Padding {
    int64_t top = 0;
    int64_t left = 0;
    int64_t bottom = 0;
    int64_t right = 0;
  };

  struct Options {
    /// Nine for all channels, or shaped (C·m, 1, 3, 3) or (1, 3, 3, C·m) for a depth multiplier m.
    /// For integer input they are whole numbers, within 4095 of their zero point.
    Parameter weights;
    /// One, or one for each channel of the output.
    Parameter weight_scale = 1.0F;
    int weight_zero_point = 0;
    /// For integer input, whole numbers in units of the input's scale times the weights'.
    Parameter bias = 0.0F;
    Steps stride{};
    Steps dilation{};
    /// By default, what gives ceil(size / stride) outputs; an odd row or column goes last.
    std::optional<Padding> padding{};
    Border border = Border::zero;
    Activation activation = Activation::none;
  };

  using Operation::Operation;

  /// The shape of the result, with the input's axes in the input's order.
  static Shape result_shape(const Options& options, const Source& input);

  /// The input's layout has h and w, and may have n and c. The output's may differ.
  void reshape(const Options& options, const Source& input, const View& output);
};

}  // namespace keel
