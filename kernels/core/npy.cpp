#include "keel/npy.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/nest.hpp"
#include "keel/message.hpp"
#include "keel/parameter.hpp"

namespace keel {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr uint32_t kMaxHeaderBytes = 1 << 16;
constexpr bool kBigEndian = std::endian::native == std::endian::big;
/// By Type. numpy has no bfloat16.
constexpr std::array<std::string_view, kTypeNames.size()> kCodes = {"u1", "i1", "u2", "i2",
                                                                    "f2", "",   "f4", "i4"};

/// What follows a key of the header's dictionary, up to one of `ends`.
std::string_view entry(std::string_view header, std::string_view key, std::string_view ends) {
  const size_t colon = header.find(':', header.find(key));
  const size_t first = header.find_first_not_of(": ('\"", colon);
  if (first == std::string_view::npos)
    fail("its header has no ", key, "; write it with numpy.save");
  return header.substr(first, header.find_first_of(ends, first) - first);
}

NpyHeader read_dictionary(std::string_view text) {
  const std::string_view type = entry(text, "descr", "'\"");
  constexpr std::array kReal = {"f2", "f4", "f8", "i1", "i2", "i4",
                                "i8", "u1", "u2", "u4", "u8", "b1"};
  if (type.size() != 3 || !std::ranges::contains(kReal, type.substr(1))) {
    fail(type == "|O"            ? "it holds pickled objects"
         : type.starts_with('[') ? "it holds records"
                                 : concat("its type is '", type, "'"),
         "; save an array of real numbers, with array.astype('float32')");
  }
  const std::string_view sizes = entry(text, "shape", ")");
  return {.kind = type[1],
          .item_bytes = type[2] - '0',
          .big_endian = type[0] == '>',
          .fortran_order = entry(text, "fortran_order", ",}").starts_with("True"),
          .shape = sizes.empty() ? Shape{} : parse_integers(sizes)};
}

Shape at_least_1d(const Shape& shape) { return shape.empty() ? Shape{1} : shape; }

}  // namespace

std::optional<NpyHeader> NpyHeader::read(std::string_view start) {
  if (start.starts_with("PK")) fail("it is an .npz archive; write one array with numpy.save");
  if (!kMagic.starts_with(start.substr(0, kMagic.size())) && start != "P") {
    fail("it is not an .npy file; write it with numpy.save");
  }
  constexpr size_t kLength = kMagic.size() + 2;
  if (start.size() < kLength + 4) return std::nullopt;
  const int version = static_cast<uint8_t>(start[kMagic.size()]);
  if (version < 1 || version > 3) fail("its format version is ", version, ", not 1 to 3");
  const size_t text = kLength + (version == 1 ? 2 : 4);
  uint32_t length = 0;
  for (size_t at = text; at-- > kLength;) length = length << 8 | static_cast<uint8_t>(start[at]);
  if (length > kMaxHeaderBytes)
    fail("its header claims ", length, " bytes, but 65536 is the limit");
  if (start.size() < text + length) return std::nullopt;

  NpyHeader header = read_dictionary(start.substr(text, length));
  header.size = static_cast<int64_t>(text + length);
  if (header.data_bytes() > kMaxBytes) {
    fail("its ", header.data_bytes(), " bytes of data are past the limit of 2 GiB");
  }
  return header;
}

std::string NpyHeader::write(Type type, const Shape& shape) {
  if (type == Type::bfloat16) fail("numpy has no bfloat16; set out-type=float32");
  const char order = size_of(type) == 1 ? '|' : kBigEndian ? '>' : '<';
  std::string text =
      concat("{'descr': '", order, kCodes[static_cast<size_t>(type)], "', 'fortran_order': False, ",
             "'shape': ", shape.size() == 1 ? concat("(", shape[0], ",)") : concat(shape), ", }");
  constexpr int64_t kStart = kMagic.size() + 4;
  text.resize(round_up(kStart + std::ssize(text) + 1, 64) - kStart, ' ');
  text.back() = '\n';
  return concat(kMagic, '\1', '\0', static_cast<char>(text.size()),
                static_cast<char>(text.size() >> 8), text);
}

View NpyHeader::view() const {
  const std::string code = concat(kind == 'b' ? 'u' : kind, item_bytes);
  const auto* found = std::ranges::find(kCodes, code);
  if (found == kCodes.end()) {
    fail("it holds ",
         kind == 'f'   ? "float"
         : kind == 'i' ? "int"
                       : "uint",
         8 * item_bytes, ", which no tensor of Keel's does; save array.astype('",
         kind == 'f' ? "float32" : "int32", "')");
  }
  return {static_cast<Type>(found - kCodes.begin()), at_least_1d(shape)};
}

int64_t NpyHeader::data_bytes() const {
  return dense_bytes(Type::uint8, at_least_1d(shape)) * item_bytes;
}

bool NpyHeader::is_native() const {
  return (item_bytes == 1 || big_endian == kBigEndian) && (!fortran_order || shape.size() < 2);
}

void NpyHeader::to_native(const std::byte* data, std::byte* dense) const {
  const Shape sizes = at_least_1d(shape);
  const Shape row_major = strides_of({Type::uint8, sizes});
  Nest<2> nest;
  nest.add(item_bytes, {1, big_endian == kBigEndian ? 1 : -1});
  nest.origin[1] = big_endian == kBigEndian ? 0 : item_bytes - 1;
  int64_t column_major = item_bytes;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const int64_t stride = row_major[axis] * item_bytes;
    nest.add(sizes[axis], {stride, fortran_order ? column_major : stride});
    column_major *= sizes[axis];
  }
  nest.simplify();
  nest.for_each([&](const auto& at) { dense[at[0]] = data[at[1]]; });
}

}  // namespace keel
