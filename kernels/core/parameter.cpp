#include "keel/parameter.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>
#include <optional>

#include "core/formulas.hpp"
#include "keel/message.hpp"
#include "keel/npy.hpp"

namespace keel {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpace)));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string_view without_brackets(std::string_view text) {
  for (const std::string_view pair : {"[]", "<>", "()", "{}"}) {
    if (text.starts_with(pair[0]) && text.ends_with(pair[1])) {
      return trim(text.substr(1, text.size() - 2));
    }
  }
  return text;
}

/// Numbers between commas, or between spaces as numpy prints them. A mixture is refused, since
/// "0,5 0,5" has decimal commas.
template <class Number>
std::optional<std::vector<Number>> parse_list(std::string_view text) {
  text = without_brackets(trim(text));
  const std::string_view separators = text.contains(',') ? "," : kSpace;
  std::vector<Number> numbers;
  do {
    const size_t length = std::min(text.size(), text.find_first_of(separators));
    std::string_view item = trim(text.substr(0, length));
    if (item.starts_with('+') && !item.starts_with("+-")) item.remove_prefix(1);
    const char* first = item.data();
    const auto [end, error] = std::from_chars(first, first + item.size(), numbers.emplace_back());
    if (error != std::errc{} || end != first + item.size()) return std::nullopt;
    text = trim(text.substr(std::min(text.size(), length + 1)));
  } while (!text.empty());
  return numbers;
}

/// Rounds values(index) to float32, and keeps integers too if that changes any of them.
template <class Values>
Parameter to_parameter(const Shape& shape, size_t count, const Values& values) {
  Parameter parameter(shape, std::vector<float>(count));
  bool whole = true;
  bool rounded = false;
  for (size_t index = 0; index < count; ++index) {
    const double value = values(index);
    parameter.values[index] = static_cast<float>(value);
    whole = whole && value >= INT32_MIN && value <= INT32_MAX && value == std::floor(value);
    rounded = rounded || value != parameter.values[index];
  }
  for (size_t index = 0; whole && rounded && index < count; ++index) {
    parameter.integers.push_back(static_cast<int32_t>(values(index)));
  }
  return parameter;
}

template <class T>
T read_item(const std::byte* item) {
  T value;
  std::memcpy(&value, item, sizeof(value));
  return value;
}

template <class Signed>
double read_integer(const std::byte* item, bool is_signed) {
  return is_signed ? static_cast<double>(read_item<Signed>(item))
                   : static_cast<double>(read_item<std::make_unsigned_t<Signed>>(item));
}

double decode(const std::byte* item, const NpyHeader& header) {
  const int64_t size = header.item_bytes;
  if (header.kind == 'f') {
    if (size == 2) return from_float16(read_item<uint16_t>(item));
    return size == 4 ? read_item<float>(item) : read_item<double>(item);
  }
  const auto read = size == 1   ? read_integer<int8_t>
                    : size == 2 ? read_integer<int16_t>
                    : size == 4 ? read_integer<int32_t>
                                : read_integer<int64_t>;
  return read(item, header.kind == 'i');
}

NpyHeader read_header(std::string_view start, int64_t file_bytes) {
  const auto header = NpyHeader::read(start);
  if (!header) fail("it is cut short inside its header; write it again with numpy.save");
  dense_bytes(Type::float32, header->shape.empty() ? Shape{1} : header->shape);
  if (file_bytes - header->size != header->data_bytes()) {
    fail("it has ", file_bytes - header->size, " bytes of data, but shape ", header->shape,
         " needs ", header->data_bytes());
  }
  return *header;
}

std::string read_file(const std::filesystem::path& path) {
  std::error_code error;
  const auto file_bytes = static_cast<int64_t>(file_size(path, error));
  if (error) fail(error.message());
  if (file_bytes > kMaxBytes) fail("its ", file_bytes, " bytes are past the limit of 2 GiB");
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  // The header is checked first, so that a large file of another kind costs nothing.
  for (const int64_t end : {std::min<int64_t>(file_bytes, 128 << 10), file_bytes}) {
    const int64_t done = std::ssize(bytes);
    bytes.resize(end);
    if (!file.read(bytes.data() + done, end - done)) fail(std::generic_category().message(errno));
    read_header(bytes, file_bytes);
  }
  return bytes;
}

}  // namespace

Parameter parse_npy(std::string_view file) {
  const NpyHeader header = read_header(file, std::ssize(file));
  const auto* data = reinterpret_cast<const std::byte*>(file.data()) + header.size;
  std::vector<std::byte> native;
  if (!header.is_native()) {
    native.resize(header.data_bytes());
    header.to_native(data, native.data());
    data = native.data();
  }
  return to_parameter(header.shape, header.data_bytes() / header.item_bytes, [&](size_t index) {
    return decode(data + index * header.item_bytes, header);
  });
}

Parameter load_npy(const std::filesystem::path& path) {
  try {
    return parse_npy(read_file(path));
  } catch (const Error& error) {
    fail("cannot read '", path.string(), "': ", error.what());
  }
}

Parameter parse_parameter(std::string_view text) {
  if (const auto numbers = parse_list<double>(text)) {
    return to_parameter({std::ssize(*numbers)}, numbers->size(),
                        [&](size_t index) { return (*numbers)[index]; });
  }
  const std::filesystem::path path = trim(text);
  std::error_code ignored;
  if (path.extension() != ".npy" && !exists(path, ignored)) {
    fail("'", text, "' is not a number, a list such as 0.5,0.4,0.3 (with decimal points), or the ",
         "path of an .npy file");
  }
  return load_npy(path);
}

std::vector<int64_t> parse_integers(std::string_view text) {
  auto numbers = parse_list<int64_t>(text);
  if (!numbers) fail("'", text, "' is not a list of whole numbers");
  return std::move(*numbers);
}

}  // namespace keel
