#pragma once

#include "cpu/bands.hpp"

namespace keel::cpu {

/// Part of a job's input that lies in memory as a view.
struct Piece {
  Box box;
  const std::byte* data;
  const Dims& strides;
  /// How many values each of its groups had in the pieces before it.
  int64_t seen;
};

/// Reads the input of a job: a view at once, and an image in bands.
class Reader {
 public:
  Reader(const Kernels& kernels, const MomentsJob& job, int workers);

  [[nodiscard]] Type type() const { return bands_ ? bands_->type : job_.input.type; }
  [[nodiscard]] const Dims& strides() const { return strides_; }

  /// Calls body(Piece) for all of the box but padding. Returns the values in each of its groups.
  template <class Body>
  int64_t read(const Planes& memory, const Box& box, int worker, const Body& body) const {
    if (!bands_) {
      const auto* start = static_cast<const std::byte*>(memory[0]) + job_.input.offset;
      body(Piece{box, start + dot(box.first, strides_), strides_, 0});
      return volume(box.size, job_.reduced);
    }
    const size_t h = job_.image->h;
    int64_t count = 0;
    for_items(box, [&](const Box& item) {
      const Box picture = picture_of(item);
      if (picture.empty()) return;
      int64_t seen = count;
      for (int64_t row = 0; row < picture.size[h]; row += bands_->most_rows) {
        const int64_t first = picture.first[h] + row;
        const Box band = picture.within(h, first, first + bands_->most_rows);
        body(Piece{band, bands_->make(request_for(memory, band, worker)), strides_, seen});
        if (job_.reduced[h]) seen += volume(band.size, job_.reduced);
      }
      count += volume(picture.size, job_.reduced);
    });
    return count;
  }

  /// Whether write() can stand in for read() and an affine step with these coefficient strides.
  [[nodiscard]] bool writes(const Dims& coefficient_strides) const;

  void write(const Planes& memory, const Box& box, int worker, std::byte* output,
             const CoefficientArrays& coefficients, const Dims& coefficient_strides) const;

  /// Calls body(Piece) for the padding in the box.
  template <class Body>
  void read_padding(const Box& box, const Body& body) const {
    if (pad_rows_.empty()) return;
    for_items(box, [&](const Box& item) {
      for (const Box& border : borders_of(item)) {
        if (!border.empty()) body(Piece{border, as_bytes(pad_rows_.data()), pad_strides_, 0});
      }
    });
  }

 private:
  template <class Body>
  void for_items(const Box& box, const Body& body) const {
    const Grid items(box, item_size_);
    for (int64_t index = 0; index < items.size(); ++index) body(items[index]);
  }

  [[nodiscard]] size_t placement_of(const Box& item) const;
  /// Empty for an item that is all padding.
  [[nodiscard]] Rect target_of(const Box& item) const;
  [[nodiscard]] Box picture_of(const Box& item) const;
  [[nodiscard]] std::array<Box, 4> borders_of(const Box& item) const;
  [[nodiscard]] BandRequest request_for(const Planes& memory, const Box& band, int worker) const;
  void plan_padding();

  const MomentsJob& job_;
  std::unique_ptr<Bands> bands_;
  Dims strides_{};
  Dims item_size_{};
  /// A row of the pad value for each channel.
  std::vector<float> pad_rows_;
  Dims pad_strides_{};
};

}  // namespace keel::cpu
