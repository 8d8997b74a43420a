// Reads numpy's .npy format, versions 1.0 to 3.0.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <fstream>
#include <limits>

#include "core/nest.hpp"
#include "keel/message.hpp"
#include "keel/parameter.hpp"

namespace keel {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr uint64_t kMaxHeaderBytes = 1 << 16;

struct Header {
  bool big_endian = false;
  char kind = 'f';
  int64_t item_bytes = 0;
  bool fortran_order = false;
  Shape shape;
};

std::string read_bytes(std::istream& file, uint64_t count) {
  std::string bytes(count, '\0');
  if (!file.read(bytes.data(), static_cast<std::streamsize>(count))) fail("it is cut short");
  return bytes;
}

uint64_t to_unsigned(std::string_view bytes, bool big_endian) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | static_cast<uint8_t>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

/// What follows a key of the header's dictionary, up to one of `ends`.
std::string_view entry(std::string_view header, std::string_view key, std::string_view ends) {
  const size_t colon = header.find(':', header.find(key));
  const size_t first = header.find_first_not_of(": ('\"", colon);
  if (first == std::string_view::npos) fail("its header has no ", key);
  return header.substr(first, header.find_first_of(ends, first) - first);
}

Header read_header(std::istream& file) {
  const std::string start = read_bytes(file, kMagic.size() + 2);
  if (start.starts_with("PK")) fail("it is an archive; write one array with numpy.save");
  if (!start.starts_with(kMagic)) fail("it is not an .npy file; write it with numpy.save");
  const int version = static_cast<uint8_t>(start[kMagic.size()]);
  if (version < 1 || version > 3) fail("its format version is ", version, ", not 1 to 3");
  const uint64_t length = to_unsigned(read_bytes(file, version == 1 ? 2 : 4), false);
  if (length > kMaxHeaderBytes) fail("its header claims ", length, " bytes");
  const std::string text = read_bytes(file, length);

  const std::string_view type = entry(text, "descr", "'\"");
  constexpr std::array kReal = {"f2", "f4", "f8", "i1", "i2", "i4",
                                "i8", "u1", "u2", "u4", "u8", "b1"};
  if (type.size() != 3 || std::ranges::find(kReal, type.substr(1)) == kReal.end()) {
    fail("its type is '", type, "'; save real numbers, with array.astype('float32')");
  }
  const std::string_view sizes = entry(text, "shape", ")");
  return {.big_endian = type[0] == '>',
          .kind = type[1],
          .item_bytes = type[2] - '0',
          .fortran_order = entry(text, "fortran_order", ",}").starts_with("True"),
          .shape = sizes.empty() ? Shape{} : parse_integers(sizes)};
}

float from_half(uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<float>(bits & 1023);
  float magnitude =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits >> 15) != 0 ? -magnitude : magnitude;
}

float decode(std::string_view item, const Header& header) {
  const uint64_t bits = to_unsigned(item, header.big_endian);
  if (header.kind == 'i') {
    const auto unused = 64 - 8 * item.size();
    return static_cast<float>(static_cast<int64_t>(bits << unused) >> unused);
  }
  if (header.kind != 'f') return static_cast<float>(bits);
  if (item.size() == 2) return from_half(bits);
  if (item.size() == 4) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return static_cast<float>(std::bit_cast<double>(bits));
}

Parameter read(const std::filesystem::path& path) {
  std::error_code error;
  const auto file_bytes = static_cast<int64_t>(file_size(path, error));
  if (error) fail(error.message());
  if (file_bytes > kMaxBytes) fail("its ", file_bytes, " bytes are past the limit of 2 GiB");
  std::ifstream file(path, std::ios::binary);
  if (!file) fail(std::generic_category().message(errno));

  const Header header = read_header(file);
  const View view{.shape = header.shape.empty() ? Shape{1} : header.shape};
  const int64_t count = dense_bytes(view.type, view.shape) / size_of(view.type);
  const int64_t data_bytes = file_bytes - file.tellg();
  if (data_bytes != count * header.item_bytes) {
    fail("it has ", data_bytes, " bytes of data, but shape ", header.shape, " needs ",
         count * header.item_bytes);
  }
  const std::string data = read_bytes(file, data_bytes);

  const Shape row_major = strides_of({.type = Type::uint8, .shape = view.shape});
  Nest<2> nest;
  int64_t column_major = 1;
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    nest.add(view.shape[axis],
             {row_major[axis], header.fortran_order ? column_major : row_major[axis]});
    column_major *= view.shape[axis];
  }
  nest.simplify();
  std::vector<float> values(count);
  nest.for_each([&](const auto& at) {
    const auto item = std::string_view(data).substr(at[1] * header.item_bytes, header.item_bytes);
    values[at[0]] = decode(item, header);
  });
  return {header.shape, std::move(values)};
}

}  // namespace

Parameter load_npy(const std::filesystem::path& path) {
  try {
    return read(path);
  } catch (const Error& error) {
    fail("cannot read '", path.string(), "': ", error.what());
  }
}

}  // namespace keel
