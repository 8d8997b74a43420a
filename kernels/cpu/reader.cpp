#include "cpu/reader.hpp"

#include "cpu/affine_pass.hpp"

namespace keel::cpu {

Reader::Reader(const Kernels& kernels, const MomentsJob& job, int workers) : job_(job) {
  if (!job.image) {
    strides_ = job.input.strides;
    return;
  }
  const Image& image = *job.image;
  bands_ = (image.sampled ? make_sampler : make_gatherer)(kernels, image, workers);
  strides_[image.h] = bands_->row_stride;
  strides_[image.w] = size_of(bands_->type);
  strides_[image.c] = bands_->channel_stride;
  item_size_.fill(1);
  for (const size_t axis : {image.h, image.w, image.c}) item_size_[axis] = job.shape[axis];
  plan_padding();
}

void Reader::plan_padding() {
  const Image& image = *job_.image;
  const int64_t width = job_.shape[image.w];
  if (!has_padding(job_)) return;
  for (const float value : image.pad) pad_rows_.insert(pad_rows_.end(), width, value);
  pad_strides_[image.w] = sizeof(float);
  pad_strides_[image.c] = width * int64_t{sizeof(float)};
}

size_t Reader::placement_of(const Box& item) const {
  const auto axis = job_.image->placement_axis;
  return axis ? item.first[*axis] : 0;
}

Rect Reader::target_of(const Box& item) const {
  const auto& placements = job_.image->placements;
  const size_t index = placement_of(item);
  return index < placements.size() ? placements[index].target : Rect{};
}

Box Reader::picture_of(const Box& item) const {
  const Rect target = target_of(item);
  return item.within(job_.image->h, target.y, target.y + target.height)
      .within(job_.image->w, target.x, target.x + target.width);
}

std::array<Box, 4> Reader::borders_of(const Box& item) const {
  const size_t h = job_.image->h;
  const size_t w = job_.image->w;
  const Rect target = target_of(item);
  const Box beside = item.within(h, target.y, target.y + target.height);
  return {item.within(h, 0, target.y), beside.within(w, 0, target.x),
          beside.within(w, target.x + target.width, job_.shape[w]),
          item.within(h, target.y + target.height, job_.shape[h])};
}

BandRequest Reader::request_for(const Planes& memory, const Box& band, int worker) const {
  const Image& image = *job_.image;
  Dims item = band.first;
  for (const size_t axis : {image.h, image.w, image.c}) item[axis] = 0;
  if (image.placement_axis) item[*image.placement_axis] = 0;
  return {
      memory, item, placement_of(band), band.first[image.h] - target_of(band).y, band.size[image.h],
      worker};
}

bool Reader::writes(const Dims& coefficient_strides) const {
  if (!bands_ || !bands_->writes) return false;
  const size_t w = job_.image->w;
  const int64_t step = job_.output.strides[w];
  const bool is_packed = step == 3 && std::abs(job_.output.strides[job_.image->c]) == 1;
  const bool fits = size_of(job_.output.type) == 1
                        ? bands_->writes_bytes && (step == 1 || is_packed)
                        : job_.output.type == Type::float32 && step == sizeof(float);
  return fits && job_.affine->activation == Activation::none &&
         coefficient_strides[job_.image->h] == 0 && coefficient_strides[w] == 0;
}

void Reader::write(const Planes& memory, const Box& box, int worker, std::byte* output,
                   const CoefficientArrays& coefficients, const Dims& coefficient_strides) const {
  const Dims& strides = job_.output.strides;
  const size_t c = job_.image->c;
  const ByteOutput bytes{job_.output.type == Type::float32 ? 0 : strides[job_.image->w],
                         finish_for(job_.output)};
  for_items(box, [&](const Box& item) {
    const Box picture = picture_of(item);
    if (picture.empty()) return;
    bands_->write(
        request_for(memory, picture, worker),
        {output + job_.output.offset + dot(picture.first, strides), strides[job_.image->h],
         strides[c], coefficients + dot(picture.first, coefficient_strides), coefficient_strides[c],
         bytes});
  });
}

}  // namespace keel::cpu
