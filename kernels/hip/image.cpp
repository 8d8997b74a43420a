#include "hip/image.hpp"

#include <ranges>
#include <utility>

#include "core/colour.hpp"

namespace keel::hip {
namespace {

/// The taps of all placements, in two tables.
struct TapTables {
  /// Returns where its runs start.
  int64_t add(const Stretch& stretch) {
    const Taps taps = make_taps(stretch);
    const int64_t first = std::ssize(runs);
    for (const Taps::Run& run : taps.runs) {
      runs.push_back({static_cast<int32_t>(run.first + taps.begin), run.count,
                      run.weights + std::ssize(weights)});
    }
    weights.insert(weights.end(), taps.weights.begin(), taps.weights.end());
    return first;
  }

  std::vector<Taps::Run> runs;
  std::vector<float> weights;
};

AxisSet item_axes(const Image& image) {
  return AxisSet{}.set().reset(image.h).reset(image.w).reset(image.c);
}

}  // namespace

ImageView to_image_view(const Image& image) {
  ImageView view{};
  view.type = image.planes.front().view.type;
  view.swap_bytes = image.swap_bytes;
  for (size_t index = 0; index < image.planes.size(); ++index) {
    const Dims& strides = image.planes[index].view.strides;
    view.planes[index] = {nullptr, image.planes[index].channels, strides[image.h], strides[image.w],
                          strides[image.c]};
  }
  if (image.yuv) {
    const ColourMatrix matrix = yuv_to_rgb(*image.yuv, view.type);
    view.is_yuv = true;
    view.highest = matrix.highest;
    for (size_t row = 0; row < 3; ++row) std::ranges::copy(matrix.rows[row], view.matrix[row]);
  }
  return view;
}

void point_at(ImageView& view, const Image& image, const Planes& memory) {
  for (size_t index = 0; index < image.planes.size(); ++index) {
    view.planes[index].data = bytes_of(memory[index]) + image.planes[index].view.offset;
  }
}

void add_footprints(const Image& image, const Rect& area, Dims sizes,
                    std::vector<Footprint>& inputs) {
  for (size_t index = 0; index < image.planes.size(); ++index) {
    Operand view = image.planes[index].view;
    const auto cover = [&](size_t axis, int64_t first, int64_t size, int subsample) {
      view.offset += first / subsample * view.strides[axis];
      sizes[axis] = divide_up(first + size, subsample) - first / subsample;
    };
    const bool chroma = image.yuv && index > 0;
    cover(image.h, area.y, area.height, chroma ? image.yuv->subsample_y : 1);
    cover(image.w, area.x, area.width, chroma ? image.yuv->subsample_x : 1);
    sizes[image.c] = image.planes[index].channels;
    inputs.push_back({view, sizes, index});
  }
}

Operand float_planes(const MomentsJob& job) {
  const Image& image = *job.image;
  Dims strides{};
  int64_t bytes = sizeof(float);
  for (const size_t axis : {image.w, image.h, image.c}) {
    strides[axis] = std::exchange(bytes, bytes * job.shape[axis]);
  }
  return {.strides = joined(strides, dense_strides_on(job.shape, item_axes(image), bytes))};
}

SampleLaunch plan_samples(const MomentsJob& job, Resources& resources, const Operand& output,
                          const Dims& entries) {
  const Image& image = *job.image;
  SampleLaunch launch{};
  launch.image = to_image_view(image);
  launch.width = Divisor(job.shape[image.w]);
  launch.height = Divisor(job.shape[image.h]);
  launch.channels = job.shape[image.c];
  launch.reversed = image.reversed;
  launch.repeats = count_channels(image) == 1;
  launch.mixes_gray = image.gray_weights.has_value();
  if (image.gray_weights) std::ranges::copy(*image.gray_weights, launch.gray_weights);

  std::array<Dims, 3> sources{};
  Dims placement{};
  for (size_t index = 0; index < image.planes.size(); ++index) {
    sources[index] = image.planes[index].view.strides;
    if (image.placement_axis) sources[index][*image.placement_axis] = 0;
  }
  if (image.placement_axis) placement[*image.placement_axis] = 1;
  launch.items =
      Walk(Nest<6>(only(job.shape, item_axes(image)), {sources.data(), &sources[1], &sources[2],
                                                       &output.strides, &entries, &placement}));
  for (const auto [index, axis] : std::views::enumerate(std::array{image.w, image.h, image.c})) {
    launch.out_strides[index] = output.strides[axis];
    launch.entry_strides[index] = entries[axis];
  }
  launch.encoding = Encoding(output);

  TapTables tables;
  std::vector<SampleLaunch::Fitting> fittings;
  for (const Placement& own : image.placements) {
    SampleLaunch::Fitting& fitting = fittings.emplace_back(SampleLaunch::Fitting{own.target, {}});
    for (size_t plane = 0; plane < std::min<size_t>(2, image.planes.size()); ++plane) {
      const auto [across, down] = stretches_of(image, plane, own);
      fitting.runs[plane][0] = tables.add(across);
      fitting.runs[plane][1] = tables.add(down);
    }
  }
  launch.fittings = resources.upload(fittings);
  launch.fitting_count = std::ssize(fittings);
  launch.runs = resources.upload(tables.runs);
  launch.weights = resources.upload(tables.weights);
  launch.pad = resources.upload(image.pad);
  launch.has_short_runs =
      std::ranges::all_of(tables.runs, [](const Taps::Run& run) { return run.count <= 2; });
  return launch;
}

}  // namespace keel::hip
