#include "support/tensor.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cstring>
#include <numeric>

namespace keel::test {
namespace {

/// All ones are a NaN in each float type, but also a likely integer result.
uint8_t poison_for(Type type) { return is_integer(type) ? 0xA5 : 0xFF; }

int depth_of(Type type) {
  constexpr std::array kDepths = {CV_8U, CV_8S, CV_16U, CV_16S, CV_16F, CV_16U, CV_32F, CV_32S};
  return kDepths[static_cast<size_t>(type)];
}

}  // namespace

Values values_of(const std::vector<double>& list) { return Values(list, true).reshape(1, 1); }

int64_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies{});
}

void for_each_offset(const Shape& shape, const Shape& strides,
                     const std::function<void(int, int64_t)>& body) {
  Shape index(shape.size());
  int64_t offset = 0;
  const int64_t count = count_of(shape);
  for (int position = 0; position < count; ++position) {
    body(position, offset);
    for (size_t axis = shape.size(); axis-- > 0;) {
      offset += strides[axis];
      if (++index[axis] < shape[axis]) break;
      offset -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
}

GuardedBytes::GuardedBytes(size_t size, bool guard_before) {
  const size_t page = sysconf(_SC_PAGESIZE);
  const size_t usable = (size + page - 1) / page * page;
  void* start = mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {static_cast<uint8_t*>(start), usable + 2 * page};
  mprotect(mapping_.data() + page, usable, PROT_READ | PROT_WRITE);
  bytes = mapping_.subspan(guard_before ? page : page + usable - size, size);
}

GuardedBytes::~GuardedBytes() { munmap(mapping_.data(), mapping_.size()); }

std::vector<uint8_t> encode(const Values& stored, Type type) {
  cv::Mat converted;
  if (type == Type::bfloat16) {
    converted.create(stored.size(), CV_16U);
    std::transform(stored.begin(), stored.end(), converted.begin<uint16_t>(), [](double value) {
      int exponent = 0;
      const double rounded = std::nearbyint(std::ldexp(std::frexp(value, &exponent), 8));
      return std::bit_cast<uint32_t>(static_cast<float>(std::ldexp(rounded, exponent - 8))) >> 16;
    });
  } else if (type == Type::int32) {
    // On Arm, OpenCV rounds these to float32 on the way.
    converted.create(stored.size(), CV_32S);
    std::transform(stored.begin(), stored.end(), converted.begin<int32_t>(), [](double value) {
      return static_cast<int32_t>(std::clamp<double>(std::nearbyint(value), INT32_MIN, INT32_MAX));
    });
  } else {
    stored.convertTo(converted, depth_of(type));
  }
  return {converted.datastart, converted.dataend};
}

Values decode(std::span<const uint8_t> bytes, Type type) {
  cv::Mat stored(1, static_cast<int>(std::ssize(bytes) / size_of(type)), depth_of(type));
  std::ranges::copy(bytes, stored.data);
  Values values(stored.size());
  if (type == Type::bfloat16) {
    std::transform(stored.begin<uint16_t>(), stored.end<uint16_t>(), values.begin(),
                   [](uint32_t bits) { return std::bit_cast<float>(bits << 16); });
  } else if (type == Type::int32) {
    std::copy(stored.begin<int32_t>(), stored.end<int32_t>(), values.begin());
  } else {
    stored.convertTo(values, CV_64F);
  }
  return values;
}

Tensor::Tensor(View described) : view(std::move(described)) {
  static int made = 0;
  const Shape strides = strides_of(view);
  int64_t span = size_of(view.type);
  view.offset = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    const int64_t reach = strides[axis] * (view.shape[axis] - 1);
    span += std::abs(reach);
    view.offset -= std::min<int64_t>(reach, 0);
  }
  memory_ = std::make_shared<GuardedBytes>(span, ++made % 3 == 0);
  poison();
}

Tensor::Tensor(View described, const Values& stored) : Tensor(std::move(described)) {
  BOOST_REQUIRE_EQUAL(stored.total(), count_of(view.shape));
  const std::vector<uint8_t> dense = encode(stored, view.type);
  const int64_t size = size_of(view.type);
  for_each_offset(view.shape, strides_of(view), [&](int position, int64_t offset) {
    std::memcpy(&memory_->bytes[view.offset + offset], &dense[position * size], size);
  });
}

std::vector<uint8_t> Tensor::bytes() const {
  const int64_t size = size_of(view.type);
  std::vector<uint8_t> dense(count_of(view.shape) * size);
  for_each_offset(view.shape, strides_of(view), [&](int position, int64_t offset) {
    std::memcpy(&dense[position * size], &memory_->bytes[view.offset + offset], size);
  });
  return dense;
}

Values Tensor::stored() const { return decode(bytes(), view.type); }

Values Tensor::real() const {
  // Arithmetic would lose the sign of a zero.
  if (!is_integer(view.type)) return stored();
  const Values centred(stored() - view.quantization.zero_point);
  return Values(centred * view.quantization.scale);
}

void Tensor::poison() { std::ranges::fill(memory_->bytes, poison_for(view.type)); }

bool Tensor::gaps_untouched() const {
  std::vector<uint8_t> gaps(memory_->bytes.begin(), memory_->bytes.end());
  const uint8_t poison = poison_for(view.type);
  for_each_offset(view.shape, strides_of(view), [&](int, int64_t offset) {
    std::memset(&gaps[view.offset + offset], poison, size_of(view.type));
  });
  return std::ranges::count(gaps, poison) == std::ssize(gaps);
}

Shape Random::shape(int rank, int most) {
  constexpr std::array kSizes = {1,  1,  2,  2,  3,  3,  3,  4,   4,   5,    7,   8,
                                 15, 16, 17, 31, 33, 64, 65, 129, 299, 1030, 4500};
  Shape sizes(rank);
  do {
    for (int64_t& size : sizes) size = pick(kSizes);
  } while (std::accumulate(sizes.begin(), sizes.end(), 1.0, [](double product, int64_t size) {
             return product * static_cast<double>(size);
           }) > most);
  return sizes;
}

View Random::scattered(View view) {
  if (one_in(3)) return view;
  std::vector<int> order(view.shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (one_in(2)) cv::randShuffle(order, 2, this);
  view.strides.resize(order.size());
  int64_t stride = size_of(view.type) * (one_in(8) ? between(2, 5) : 1);
  for (const int axis : order) {
    view.strides[axis] = one_in(8) ? -stride : stride;
    stride *= view.shape[axis];
    if (one_in(4)) stride += one_in(4) ? 1 : size_of(view.type) * between(1, 3);
  }
  return view;
}

Quantization Random::quantization(Type type) {
  if (!is_integer(type)) return {};
  const bool is_signed = type == Type::int8 || type == Type::int16;
  return {uniform(0.02, 0.1) / (size_of(type) == 2 ? 256 : 1),
          between(0, 200) - (is_signed ? 100 : 0)};
}

Values Random::noise(int64_t count, double mean, double spread) {
  Values values(1, static_cast<int>(count));
  fill(values, NORMAL, 0, 1);
  return Values(values * spread + mean);
}

Values Random::stored(const View& view) {
  if (!is_integer(view.type)) return noise(count_of(view.shape), uniform(-5.0, 5.0), 2);
  std::vector<uint8_t> bytes(count_of(view.shape) * size_of(view.type));
  fill(bytes, UNIFORM, 0, 256);
  return decode(bytes, view.type);
}

Parameter Random::parameter(const Shape& shape, double lowest, double highest) {
  std::vector<float> values(count_of(shape));
  fill(values, UNIFORM, lowest, highest);
  return {shape, values};
}

std::string describe(const View& view) {
  return concat(name(view.type), " ", view.layout, view.shape, " strides ", view.strides);
}

std::string format_axes(const std::vector<size_t>& axes) {
  return concat(Shape(axes.begin(), axes.end()));
}

std::vector<size_t> axes_of_mask(unsigned mask) {
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < kMaxRank; ++axis) {
    if ((mask >> axis & 1) != 0) axes.push_back(axis);
  }
  return axes;
}

void check_mentions(const std::string& message, const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    BOOST_CHECK_MESSAGE(message.contains(word), "'" << message << "' lacks '" << word << "'");
  }
}

void check_refused(const std::function<void()>& body, const std::vector<std::string>& words) {
  std::string message = "(nothing was refused)";
  try {
    body();
  } catch (const Error& error) {
    message = error.what();
  }
  check_mentions(message, words);
}

}  // namespace keel::test
