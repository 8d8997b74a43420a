#pragma once

#include <filesystem>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "keel/view.hpp"

namespace keel {

/// Real values that broadcast against a tensor. A list runs along the channel axis, or the last
/// axis if there is none. Other shapes broadcast as in numpy, but against a layout that ends in
/// "hwc", H×W means H×W×1.
struct Parameter {
  Parameter(float value) : values{value} {}  // NOLINT(google-explicit-constructor)
  Parameter(std::initializer_list<float> list)
      : shape{static_cast<int64_t>(list.size())}, values(list) {}
  Parameter(Shape sizes, std::vector<float> row_major)
      : shape(std::move(sizes)), values(std::move(row_major)) {}

  Shape shape;
  std::vector<float> values;
  /// The same values, if they are whole numbers that float32 would round; otherwise empty.
  std::vector<int32_t> integers{};
};

/// Reads a number, a list ("1,2,3", "<1, 2, 3>", "[1, 2, 3]") or the path of an .npy file.
KEEL_API Parameter parse_parameter(std::string_view text);

/// Reads a list of whole numbers, in the same spellings.
KEEL_API std::vector<int64_t> parse_integers(std::string_view text);

/// Reads what numpy.save writes for any real type, rounding the values to float32.
KEEL_API Parameter load_npy(const std::filesystem::path& path);

/// The same, from the bytes of a file.
KEEL_API Parameter parse_npy(std::string_view file);

}  // namespace keel
