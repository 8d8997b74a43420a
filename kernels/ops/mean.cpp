#include "keel/mean.hpp"

#include "keel/message.hpp"
#include "ops/describe.hpp"

namespace keel {
namespace {

/// What a mean covers, and what it gives.
struct Reduction {
  View whole;
  AxisSet axes;
  std::optional<Rect> area;
  /// The input's shape within the area.
  Shape covered;
  View result;
};

bool pools_frame(const Reduction& reduction) {
  const auto h = find_axis(reduction.whole, 'h');
  const auto w = find_axis(reduction.whole, 'w');
  return h && w && reduction.axes[*h] && reduction.axes[*w];
}

void check_zones(const Mean::Zones& zones, const Rect& area, const Reduction& reduction) {
  if (zones.columns < 1 || zones.rows < 1 || zones.columns > area.width ||
      zones.rows > area.height) {
    fail("zones is ", zones.columns, "x", zones.rows, "; it must be from 1x1 to the area's ",
         area.width, "x", area.height);
  }
  check_picture_size(reduction.whole, "zones");
  if (!pools_frame(reduction)) fail("zones needs axes to include h and w");
  if (reduction.whole.layout.find_first_not_of("nhwc") != std::string::npos) {
    fail("zones needs a layout of n, h, w and c, not ", reduction.whole.layout);
  }
}

Reduction reduce(const Mean::Options& options, const Source& input) {
  const View whole = input.whole();
  Reduction reduction{whole, to_set(reduced_axes(options.axes, whole)), {}, whole.shape, whole};
  const size_t h = whole.layout.find('h');
  const size_t w = whole.layout.find('w');
  if (options.roi || options.zones) {
    const Rect area = clip(options.roi, frame_of(whole, "roi or zones"));
    reduction.area = area;
    reduction.covered[h] = area.height;
    reduction.covered[w] = area.width;
    if (options.zones) check_zones(*options.zones, area, reduction);
  }
  reduction.result.shape = reduce_shape(reduction.covered, reduction.axes);
  if (options.zones) {
    reduction.result.shape[h] = options.zones->rows;
    reduction.result.shape[w] = options.zones->columns;
  }
  return reduction;
}

MeterJob describe_meter(const Reduction& reduction, const Source& input, const Operand& output) {
  const View& whole = reduction.whole;
  const View counted{.type = Type::uint8, .shape = reduction.result.shape};
  MeterJob job{.image = {.planes = to_image(input, whole).planes, .yuv = input.yuv},
               .area = reduction.area.value_or(frame_of(whole, "zones")),
               .batch = to_nhwc(whole, to_dims(whole.shape, 1), 1)[0],
               .shape = to_nhwc(whole, to_dims(counted.shape, 1), 1),
               .output = output,
               .report_strides = to_nhwc(whole, to_operand(counted).strides, 0)};
  job.image.swap_bytes = input.swap_bytes;
  job.output.strides = to_nhwc(whole, output.strides, 0);
  for (Plane& plane : job.image.planes) plane.view.strides = to_nhwc(whole, plane.view.strides, 0);
  return job;
}

}  // namespace

Shape Mean::result_shape(const Options& options, const Source& input) {
  return reduce(options, input).result.shape;
}

void Mean::reshape(const Options& options, const Source& input, const View& output) {
  engine().clear();
  const Reduction reduction = reduce(options, input);
  refuse_int32(reduction.whole, output);
  const Operand result = match_output(reduction.result, output);
  std::optional<Report> report;
  if (options.keep_statistics) report = {reduction.result.shape};

  if (options.zones || (input.planes.size() > 1 && pools_frame(reduction))) {
    MeterJob job = describe_meter(reduction, input, result);
    job.report = report;
    engine().plan(std::move(job));
    return;
  }
  MomentsJob job{.shape = to_dims(reduction.covered, 1),
                 .reduced = reduction.axes,
                 .output = result,
                 .report = report};
  set_input(job, input, reduction.whole, reduction.area);
  engine().plan(std::move(job));
}

}  // namespace keel
