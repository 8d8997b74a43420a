// Tensors for tests: real values in an OpenCV matrix, and stored ones between guard pages.
#pragma once

#include <boost/test/unit_test.hpp>
#include <functional>
#include <opencv2/core.hpp>
#include <span>

#include "keel/keel.hpp"
#include "keel/message.hpp"

namespace keel::test {

inline constexpr std::array kAllTypes = {Type::uint8,   Type::int8,     Type::uint16, Type::int16,
                                         Type::float16, Type::bfloat16, Type::float32};

/// One row of doubles, in row-major order.
using Values = cv::Mat_<double>;

Values values_of(const std::vector<double>& list);
int64_t count_of(const Shape& shape);

/// Calls body(row-major position, offset) for each element.
void for_each_offset(const Shape& shape, const Shape& strides,
                     const std::function<void(int, int64_t)>& body);

/// Bytes with a page that faults directly before them, or directly after.
class GuardedBytes {
 public:
  GuardedBytes(size_t size, bool guard_before);
  GuardedBytes(const GuardedBytes&) = delete;
  GuardedBytes& operator=(const GuardedBytes&) = delete;
  ~GuardedBytes();

  std::span<uint8_t> bytes;

 private:
  std::span<uint8_t> mapping_;
};

/// The nearest stored values, as a type holds them.
std::vector<uint8_t> encode(const Values& stored, Type type);
Values decode(std::span<const uint8_t> bytes, Type type);

/// A view and exactly the memory that it spans, poisoned. The guard page changes sides each time.
class Tensor {
 public:
  explicit Tensor(View described);
  Tensor(View described, const Values& stored);

  [[nodiscard]] void* data() const { return memory_->bytes.data(); }
  [[nodiscard]] Values stored() const;
  [[nodiscard]] Values real() const;
  [[nodiscard]] std::vector<uint8_t> bytes() const;
  void poison();
  /// Whether all that lies between the elements is still poison.
  [[nodiscard]] bool gaps_untouched() const;

  View view;

 private:
  std::shared_ptr<GuardedBytes> memory_;
};

/// A generator whose seed a failing test prints.
class Random : public cv::RNG {
 public:
  explicit Random(int seed) : cv::RNG(seed * 0x9E3779B97F4A7C15ULL + 1) {}

  int between(int lowest, int highest) { return uniform(lowest, highest + 1); }
  bool one_in(int count) { return uniform(0, count) == 0; }

  template <class List>
  auto pick(const List& list) {
    return list[uniform(0, static_cast<int>(std::size(list)))];
  }

  /// Sizes that are short, odd or near a vector's, with at most `most` elements in all.
  Shape shape(int rank, int most);
  /// The axes in any order in memory, some of them padded or reversed.
  View scattered(View view);
  Quantization quantization(Type type);
  Values noise(int64_t count, double mean, double spread);
  /// All of an integer type's range; for floats, noise about some mean.
  Values stored(const View& view);
  Parameter parameter(const Shape& shape, double lowest, double highest);
};

std::string describe(const View& view);
std::string format_axes(const std::vector<size_t>& axes);
std::vector<size_t> axes_of_mask(unsigned mask);

/// Checks that the body throws an Error whose message holds each of the words.
void check_refused(const std::function<void()>& body, const std::vector<std::string>& words);
void check_mentions(const std::string& message, const std::vector<std::string>& words);

}  // namespace keel::test
