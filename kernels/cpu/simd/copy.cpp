// Moves values between layouts, whatever their type.
#include "cpu/simd/ops.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {
namespace {

using From = Sheet<const std::byte>;
using To = Sheet<std::byte>;

template <class T>
constexpr int64_t kSize = sizeof(T);

template <class Byte>
HWY_INLINE Byte* at(Sheet<Byte> sheet, int64_t row, int64_t column) {
  return sheet.data + row * sheet.row_stride + column * sheet.column_stride;
}

template <class Byte>
HWY_INLINE Sheet<Byte> transposed(Sheet<Byte> sheet) {
  return {sheet.data, sheet.row_stride, sheet.column_stride};
}

template <class T>
void copy_each(From from, To to, int64_t rows, int64_t first_column, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = first_column; column < columns; ++column) {
      std::memcpy(at(to, row, column), at(from, row, column), sizeof(T));
    }
  }
}

/// Whether the sheet's columns are pixels of two to four values, and its rows some of those.
template <class T, class Byte>
bool is_packed(Sheet<Byte> sheet, int64_t rows) {
  const int64_t step = sheet.column_stride;
  const int64_t gap = HWY_MAX(sheet.row_stride, -sheet.row_stride);
  const auto address = reinterpret_cast<uintptr_t>(sheet.data);
  return step >= 2 * kSize<T> && step <= 4 * kSize<T> && (step | address) % sizeof(T) == 0 &&
         (rows == 1 || (gap != 0 && gap % kSize<T> == 0 && gap * (rows - 1) < step));
}

/// Pairs the values of a packed pixel with the rows of a planar sheet.
template <class T, class PackedByte, class PlanarByte>
struct Pixels {
  Pixels(Sheet<PackedByte> packed, Sheet<PlanarByte> planar, int64_t rows, int64_t columns)
      : first(at(packed, packed.row_stride < 0 ? rows - 1 : 0, 0)),
        step(packed.column_stride / kSize<T>),
        whole(rows == step ? columns : columns - 1) {
    for (int64_t row = 0; row < rows; ++row) {
      planes[(at(packed, row, 0) - first) / kSize<T>] = at(planar, row, 0);
    }
  }

  PackedByte* first;
  int64_t step;
  /// A gap after the last pixel's values is not part of the view.
  int64_t whole;
  /// Null for a gap.
  PlanarByte* planes[4] = {};
};

/// Segments of four fit RVV's registers only in groups of one or two.
template <class T>
using Segment = hn::CappedTag<T, kMaxLanes>;

template <int kStep, class D, class V>
HWY_INLINE void load_segments(D d, const std::byte* from, V& a, V& b, V& c, V& e) {
  const auto* values = reinterpret_cast<const hn::TFromD<D>*>(from);
  if constexpr (kStep == 2) hn::LoadInterleaved2(d, values, a, b);
  if constexpr (kStep == 3) hn::LoadInterleaved3(d, values, a, b, c);
  if constexpr (kStep == 4) hn::LoadInterleaved4(d, values, a, b, c, e);
}

template <class T, int kStep>
int64_t move_pixels(const Pixels<T, const std::byte, std::byte> pixels) {
  const Segment<T> d;
  return for_overlapping(d, pixels.whole, [&](int64_t column) KEEL_LAMBDA {
    auto a = hn::Zero(d), b = a, c = a, e = a;
    load_segments<kStep>(d, pixels.first + column * kStep * kSize<T>, a, b, c, e);
    const auto put = [&](int slot, auto values) KEEL_LAMBDA {
      if (slot < kStep && pixels.planes[slot] != nullptr) {
        store(values, d, pixels.planes[slot] + column * kSize<T>);
      }
    };
    put(0, a);
    put(1, b);
    put(2, c);
    put(3, e);
  });
}

template <class T, int kStep>
int64_t move_pixels(const Pixels<T, std::byte, const std::byte> pixels) {
  const Segment<T> d;
  return for_overlapping(d, pixels.whole, [&](int64_t column) KEEL_LAMBDA {
    std::byte* to = pixels.first + column * kStep * kSize<T>;
    auto a = hn::Zero(d), b = a, c = a, e = a;
    if (pixels.planes[kStep - 1] == nullptr) load_segments<kStep>(d, to, a, b, c, e);
    const auto get = [&](int slot, auto& values) KEEL_LAMBDA {
      if (slot < kStep && pixels.planes[slot] != nullptr) {
        values = load(d, pixels.planes[slot] + column * kSize<T>);
      }
    };
    get(0, a);
    get(1, b);
    get(2, c);
    get(3, e);
    if constexpr (kStep == 2) hn::StoreInterleaved2(a, b, d, reinterpret_cast<T*>(to));
    if constexpr (kStep == 3) hn::StoreInterleaved3(a, b, c, d, reinterpret_cast<T*>(to));
    if constexpr (kStep == 4) hn::StoreInterleaved4(a, b, c, e, d, reinterpret_cast<T*>(to));
  });
}

template <class T, class PackedByte, class PlanarByte>
int64_t move_any_pixels(Sheet<PackedByte> packed, Sheet<PlanarByte> planar, int64_t rows,
                        int64_t columns) {
  const Pixels<T, PackedByte, PlanarByte> pixels(packed, planar, rows, columns);
  if (pixels.step == 2) return move_pixels<T, 2>(pixels);
  return pixels.step == 3 ? move_pixels<T, 3>(pixels) : move_pixels<T, 4>(pixels);
}

/// A transposition in squares of four.
template <class T>
void transpose_squares(From from, To to, int64_t rows, int64_t columns) {
  const hn::CappedTag<uint32_t, 4> words;
  const hn::Repartition<uint64_t, decltype(words)> pairs;
  const hn::Rebind<T, decltype(words)> values;
  for_overlapping(words, columns, [&](int64_t column) KEEL_LAMBDA {
    for_overlapping(words, rows, [&](int64_t row) KEEL_LAMBDA {
      const auto get = [&](int index) KEEL_LAMBDA {
        const auto loaded = load(values, at(from, row, column + index));
        if constexpr (sizeof(T) == 4) {
          return loaded;
        } else {
          return hn::PromoteTo(words, loaded);
        }
      };
      const auto put = [&](int index, auto joined) KEEL_LAMBDA {
        if constexpr (sizeof(T) == 4) {
          store(joined, pairs, at(to, row + index, column));
        } else {
          store(hn::TruncateTo(values, hn::BitCast(words, joined)), values,
                at(to, row + index, column));
        }
      };
      const auto a = get(0), b = get(1), c = get(2), e = get(3);
      const auto low_ab = hn::BitCast(pairs, hn::InterleaveLower(words, a, b));
      const auto low_ce = hn::BitCast(pairs, hn::InterleaveLower(words, c, e));
      const auto high_ab = hn::BitCast(pairs, hn::InterleaveUpper(words, a, b));
      const auto high_ce = hn::BitCast(pairs, hn::InterleaveUpper(words, c, e));
      put(0, hn::InterleaveLower(pairs, low_ab, low_ce));
      put(1, hn::InterleaveUpper(pairs, low_ab, low_ce));
      put(2, hn::InterleaveLower(pairs, high_ab, high_ce));
      put(3, hn::InterleaveUpper(pairs, high_ab, high_ce));
    });
  });
}

#if HWY_TARGET != HWY_RVV && HWY_TARGET != HWY_EMU128
/// The values in a block.
template <class T>
constexpr int64_t kSide = 16 / kSize<T>;

/// Transposes the square that the same block of each vector makes.
template <class D, class V, size_t kCount>
HWY_INLINE void transpose_blocks(D d, V (&vectors)[kCount]) {
  HWY_UNROLL(4)
  for (size_t round = 1; round < kCount; round *= 2) {
    V mixed[kCount];
    HWY_UNROLL(8)
    for (size_t index = 0; index < kCount / 2; ++index) {
      mixed[2 * index] = hn::InterleaveLower(d, vectors[index], vectors[index + kCount / 2]);
      mixed[2 * index + 1] = hn::InterleaveUpper(d, vectors[index], vectors[index + kCount / 2]);
    }
    HWY_UNROLL(16)
    for (size_t index = 0; index < kCount; ++index) vectors[index] = mixed[index];
  }
}

/// Calls body(row, column) for squares that cover the rows and some columns, and may overlap.
/// Returns how many columns that was.
template <class T, class Body>
HWY_INLINE int64_t for_squares(int64_t rows, int64_t columns, Body body) {
  return for_overlapping(hn::ScalableTag<T>{}, columns, [&](int64_t column) KEEL_LAMBDA {
    for (int64_t row = 0; row < rows; row += kSide<T>)
      body(HWY_MAX(0, HWY_MIN(row, rows - kSide<T>)), column);
  });
}

/// From pixels to planes. A pixel of less than a block is read with the start of the next ones,
/// so the last columns are left over. Returns how many are done.
template <class T>
int64_t pixels_to_planes(From from, To to, int64_t rows, int64_t columns) {
  const hn::ScalableTag<T> d;
  if (rows < kSide<T>) {
    if (from.column_stride <= 0) return 0;
    columns -= (16 - rows * kSize<T> + from.column_stride - 1) / from.column_stride;
  }
  return for_squares<T>(rows, columns, [&](int64_t row, int64_t column) KEEL_LAMBDA {
    hn::Vec<decltype(d)> vectors[kSide<T>];
    HWY_UNROLL(16)
    for (int64_t index = 0; index < kSide<T>; ++index) {
      vectors[index] = load_apart(d, at(from, row, column + index), kSide<T> * from.column_stride);
    }
    transpose_blocks(d, vectors);
    HWY_UNROLL(16)
    for (int64_t index = 0; index < kSide<T>; ++index) {
      if (index < rows) store(vectors[index], d, at(to, row + index, column));
    }
  });
}

/// The other way. A pixel of less than a block is written over the start of the next ones, so
/// pixels must lie back to back, and the last columns are left over.
template <class T>
int64_t planes_to_pixels(From from, To to, int64_t rows, int64_t columns) {
  const hn::ScalableTag<T> d;
  if (rows < kSide<T>) {
    if (to.column_stride != rows * kSize<T>) return 0;
    columns -= 15 / to.column_stride;
  }
  return for_squares<T>(rows, columns, [&](int64_t row, int64_t column) KEEL_LAMBDA {
    hn::Vec<decltype(d)> vectors[kSide<T>];
    HWY_UNROLL(16)
    for (int64_t index = 0; index < kSide<T>; ++index) {
      vectors[index] = load(d, at(from, HWY_MIN(row + index, rows - 1), column));
    }
    transpose_blocks(d, vectors);
    alignas(64) std::byte blocks[kSide<T>][hn::MaxLanes(d) * sizeof(T)];
    HWY_UNROLL(16)
    for (int64_t index = 0; index < kSide<T>; ++index) store(vectors[index], d, blocks[index]);
    std::byte* pixel = at(to, row, column);
    for (size_t block = 0; block < sizeof(blocks[0]); block += 16) {
      HWY_UNROLL(16)
      for (int64_t index = 0; index < kSide<T>; ++index, pixel += to.column_stride) {
        std::memcpy(pixel, blocks[index] + block, 16);
      }
    }
  });
}

/// For rows of less than 64 bytes that lie back to back, and each repeat one of adjacent values.
/// Returns how many are done.
template <class T>
int64_t fill_short_rows(From from, To to, int64_t rows, int64_t columns) {
  if (from.row_stride != kSize<T> || to.row_stride != columns * kSize<T> || to.row_stride >= 64 ||
      rows < 4 * kSide<T>) {
    return 0;
  }
  // For each value of the output, the positions of its bytes in a block of the input.
  T positions[kSide<T> * 64 / sizeof(T)];
  for (uint32_t row = 0; row < kSide<T>; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      positions[row * columns + column] = static_cast<T>(0x03020100 + 0x01010101 * row * sizeof(T));
    }
  }
  const hn::FixedTag<T, kSide<T>> d;
  return for_overlapping(d, rows, [&](int64_t row) KEEL_LAMBDA {
    const auto values = load(d, at(from, row, 0));
    for (int64_t block = 0; block < columns; ++block) {
      store(hn::TableLookupBytes(values, load(d, positions + block * kSide<T>)), d,
            at(to, row, 0) + 16 * block);
    }
  });
}

/// From packed pixels to dense ones, in any order of channels. Returns how many are done.
template <class T>
int64_t shuffle_pixels(From from, To to, int64_t rows, int64_t columns) {
  const std::byte* first = at(from, from.row_stride < 0 ? rows - 1 : 0, 0);
  const int64_t step = 16 / from.column_stride;
  uint8_t positions[16] = {};
  for (int64_t byte = 0; byte < step * to.column_stride; ++byte) {
    const int64_t value = byte / kSize<T>;
    positions[byte] = at(from, value % rows, value / rows) - first + byte % kSize<T>;
  }
  const hn::FixedTag<uint8_t, 16> d;
  // Loads and stores reach past their pixels, but not into the last of the row.
  const int64_t end = columns - 16 / to.column_stride - 1;
  int64_t column = 0;
  HWY_UNROLL(4)
  for (const auto order = load(d, positions); column < end; column += step) {
    store(hn::TableLookupBytes(load(d, first + column * from.column_stride), order), d,
          at(to, 0, column));
  }
  return column;
}
#else
// Vectors without a size cannot stand in an array, and emulated ones gain nothing.
template <class T>
int64_t pixels_to_planes(From, To, int64_t, int64_t) {
  return 0;
}
template <class T>
int64_t planes_to_pixels(From, To, int64_t, int64_t) {
  return 0;
}
template <class T>
int64_t shuffle_pixels(From, To, int64_t, int64_t) {
  return 0;
}
template <class T>
int64_t fill_short_rows(From, To, int64_t, int64_t) {
  return 0;
}
#endif

/// For `from` with adjacent rows and `to` with adjacent columns, at least four of each.
template <class T>
void transpose(From from, To to, int64_t rows, int64_t columns) {
  int64_t row = 0;
  int64_t column = 0;
  if (columns >= HWY_MIN(rows, lanes(hn::ScalableTag<T>{}))) {
    column = pixels_to_planes<T>(from, to, rows, columns);
  } else {
    row = planes_to_pixels<T>(transposed(from), transposed(to), columns, rows);
  }
  if (row == rows || column == columns) return;
  row = HWY_MIN(row, rows - 4);
  column = HWY_MIN(column, columns - 4);
  from.data = at(from, row, column);
  to.data = at(to, row, column);
  transpose_squares<T>(from, to, rows - row, columns - column);
}

/// For rows that lie back to back and are all the same, once the first is there.
HWY_INLINE void repeat(std::byte* first, int64_t row_bytes, int64_t rows) {
  for (int64_t done = 1; done < rows; done *= 2) {
    std::memcpy(first + done * row_bytes, first, HWY_MIN(done, rows - done) * row_bytes);
  }
}

/// Short rows do not repay a call of memcpy.
void copy_rows(From from, To to, int64_t rows, int64_t bytes) {
  const auto copy_with = [&](auto d) KEEL_LAMBDA {
    for (int64_t row = 0; row < rows; ++row) {
      for_overlapping(d, bytes, [&](int64_t first) KEEL_LAMBDA {
        store(load(d, at(from, row, 0) + first), d, at(to, row, 0) + first);
      });
    }
  };
  if (kUnrolls && bytes >= 16 && bytes <= 4 * lanes(Bytes{})) {
    return bytes < lanes(Bytes{}) ? copy_with(hn::CappedTag<uint8_t, 16>{}) : copy_with(Bytes{});
  }
  for (int64_t row = 0; row < rows; ++row) std::memcpy(at(to, row, 0), at(from, row, 0), bytes);
}

/// For rows that each repeat one value.
template <class T>
void fill(From from, To to, int64_t rows, int64_t columns) {
  const hn::ScalableTag<T> d;
  for (int64_t row = fill_short_rows<T>(from, to, rows, columns); row < rows; ++row) {
    T value;
    std::memcpy(&value, at(from, row, 0), sizeof(T));
    for_vectors(d, columns, [&](int64_t column, auto count) KEEL_LAMBDA {
      store(hn::Set(d, value), d, at(to, row, column), count);
    });
  }
}

template <class T>
void copy(From from, To to, int64_t rows, int64_t columns) {
  const bool from_planar = from.column_stride == kSize<T>;
  const bool to_planar = to.column_stride == kSize<T>;
  const bool square = rows >= 4 && columns >= 4;
  // Gaps in the output are other people's, but for the spare byte of a video pixel.
  const bool fills_pixels =
      rows * kSize<T> == to.column_stride || (kSize<T> == 1 && rows == 3 && to.column_stride == 4);
  if (from.column_stride == 0 && columns > 4 && to.row_stride == kSize<T> &&
      to.column_stride == rows * kSize<T> && rows > 1) {
    return copy<T>(transposed(from), transposed(to), columns, rows);
  }
  int64_t done = 0;
  if (from.row_stride == 0 && rows > 4 && to_planar && to.row_stride == columns * kSize<T>) {
    copy<T>(from, to, 1, columns);
    return repeat(to.data, to.row_stride, rows);
  }
  if (from_planar && to_planar) {
    copy_rows(from, to, rows, columns * kSize<T>);
    done = columns;
  } else if (to_planar && from.column_stride == 0) {
    fill<T>(from, to, rows, columns);
    done = columns;
  } else if (to_planar && is_packed<T>(from, rows)) {
    done = move_any_pixels<T>(from, to, rows, columns);
  } else if (from_planar && is_packed<T>(to, rows) && fills_pixels) {
    done = move_any_pixels<T>(to, from, rows, columns);
  } else if (is_packed<T>(from, rows) && to.row_stride == kSize<T> &&
             to.column_stride == rows * kSize<T> && columns >= 32) {
    done = shuffle_pixels<T>(from, to, rows, columns);
  } else if (square && to_planar && from.row_stride == kSize<T>) {
    transpose<T>(from, to, rows, columns);
    done = columns;
  } else if (square && from_planar && to.row_stride == kSize<T>) {
    transpose<T>(transposed(from), transposed(to), columns, rows);
    done = columns;
  } else if (rows > 1 && to_planar && is_packed<T>(from, 1)) {
    for (int64_t row = 0; row < rows; ++row) {
      copy<T>({at(from, row, 0), from.column_stride, 0}, {at(to, row, 0), kSize<T>, 0}, 1, columns);
    }
    done = columns;
  }
  copy_each<T>(from, to, rows, done, columns);
}

void swap_bytes(std::byte* values, int64_t count) {
  const Halves halves;
  for_vectors(halves, count, [&](int64_t index, auto size) KEEL_LAMBDA {
    const auto loaded = load(halves, values + 2 * index, size);
    store(hn::Or(hn::ShiftLeft<8>(loaded), hn::ShiftRight<8>(loaded)), halves, values + 2 * index,
          size);
  });
}

}  // namespace

void add_copy_kernels(Kernels& kernels) {
  kernels.copy[0] = copy<uint8_t>;
  kernels.copy[1] = copy<uint16_t>;
  kernels.copy[3] = copy<uint32_t>;
  kernels.swap_bytes = swap_bytes;
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
