#include "keel/normalize.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "keel/message.hpp"
#include "ops/describe.hpp"
#include "ops/placement.hpp"

namespace keel {
namespace {

using Options = Normalize::Options;

bool has_frame(const View& view) { return find_axis(view, 'h') && find_axis(view, 'w'); }

/// What happens to the input's channels.
struct Colour {
  bool reversed = false;
  std::optional<std::array<float, 3>> gray_weights;
  bool repeated = false;
};

Colour plan_colour(const Options& options, const View& input, const View& output) {
  Colour colour;
  const int64_t channels = size_on(input, 'c');
  const bool changes = options.in_order != options.out_order;
  if (changes && channels == 3) {
    if (options.out_order != ChannelOrder::gray) {
      colour.reversed = true;
    } else {
      colour.gray_weights = kGrayWeights;
      if (options.in_order == ChannelOrder::bgr) std::ranges::reverse(*colour.gray_weights);
    }
  } else if (changes && (channels != 1 || input.layout.empty())) {
    fail("channel-order needs a c axis of 1 or 3, but the input is ", input.layout, input.shape,
         input.layout.empty() ? "; set in-layout" : "");
  }
  colour.repeated = (channels == 1 || colour.gray_weights) && size_on(output, 'c') == 3;
  return colour;
}

/// The input's axes at the sizes that they have after sampling.
View sampled_shape(const Options& options, const Colour& colour, View view, const View& output) {
  const auto resize = [&](char letter, int64_t size) {
    if (const auto axis = find_axis(view, letter)) view.shape[*axis] = size;
  };
  if (colour.gray_weights) resize('c', 1);
  if (colour.repeated) resize('c', 3);
  if (has_frame(view) && has_frame(output)) {
    for (const char letter : {'h', 'w'}) resize(letter, size_on(output, letter));
  }
  if (const int64_t regions = std::ssize(options.geometry.regions); regions > 0) {
    if (!find_axis(view, 'n') || size_on(view, 'n') != 1) {
      fail("regions need an input with an n axis of 1, not ", view.layout, view.shape);
    }
    resize('n', std::max(regions, size_on(output, 'n')));
  }
  return view;
}

std::vector<float> pad_colour(const Parameter& value, const Colour& colour, int64_t channels) {
  check_values(value, "pad-value");
  std::vector<float> pad = value.values;
  if (pad.size() == 3 && colour.gray_weights) {
    pad = {std::inner_product(pad.begin(), pad.end(), colour.gray_weights->begin(), 0.0F)};
  }
  if (colour.reversed) std::ranges::reverse(pad);
  if (pad.size() == 1) pad.resize(channels, float{pad.front()});
  if (std::ssize(pad) != channels) {
    fail("pad-value has ", value.values.size(), " values; it needs 1 or ", channels);
  }
  return pad;
}

void set_source(MomentsJob& job, const Options& options, const Colour& colour, const Source& source,
                const View& whole, const std::vector<Placement>& placements, bool resampled) {
  const auto area = placements.empty() ? std::nullopt : std::optional(placements.front().source);
  set_input(job, source, whole, area);
  const size_t c = find_axis(whole, 'c').value_or(kJobRank - 1);
  if (resampled || colour.gray_weights) {
    frame_of(whole, "channel-order=gray");
    job.image = to_image(source, whole);
    job.image->sampled = true;
    job.image->filter = options.geometry.filter;
    job.image->placements = placements;
    if (!options.geometry.regions.empty()) job.image->placement_axis = find_axis(whole, 'n');
    job.image->gray_weights = colour.gray_weights;
    job.image->pad = pad_colour(options.geometry.pad_value, colour, job.shape[c]);
  }
  if (job.image) {
    job.image->reversed = colour.reversed;
  } else if (colour.reversed) {
    job.input.offset += 2 * job.input.strides[c];
    job.input.strides[c] *= -1;
  } else if (colour.repeated) {
    job.input.strides[c] = 0;
  }
}

Affine describe_affine(const Options& options, const View& sampled) {
  check_not_negative(options.epsilon, "epsilon");
  check_not_negative(options.ddof, "ddof");
  check_not_negative(options.min_std, "min-std");
  check_values(static_cast<float>(options.scale), "scale");
  check_values(static_cast<float>(options.shift), "shift");
  Affine affine{.gain = {{options.scale}},
                .bias = {{options.shift}},
                .epsilon = options.epsilon,
                .ddof = options.ddof,
                .min_std = options.min_std};
  if (options.mean) affine.mean = broadcast(*options.mean, sampled, "mean");
  if (options.std) {
    affine.std = broadcast(*options.std, sampled, "std");
    if (const double lowest = std::ranges::min(affine.std->values); lowest <= 0) {
      fail("std holds ", lowest, "; a supplied std must be above 0");
    }
  }
  return affine;
}

/// Throws unless every group of the picture has enough values, padding aside.
void check_counts(const MomentsJob& job, const Options& options) {
  Dims smallest = job.shape;
  if (job.image) {
    const Image& image = *job.image;
    for (const auto& [source, target] : image.placements) {
      const bool padded = target.width < job.shape[image.w] || target.height < job.shape[image.h];
      if (padded && !(job.reduced[image.h] && job.reduced[image.w])) {
        fail("with fit=letterbox, axes must include h and w, since padding has no statistics");
      }
      if (target.width * target.height > smallest[image.w] * smallest[image.h]) continue;
      smallest[image.w] = target.width;
      smallest[image.h] = target.height;
    }
    if (image.placement_axis) smallest[*image.placement_axis] = std::ssize(image.placements);
  }
  const int64_t count = volume(smallest, job.reduced);
  if (!options.std && static_cast<double>(count) <= options.ddof) {
    fail("ddof is ", options.ddof, ", but a group has ", count, " values; it must have more");
  }
}

Shape supplied_shape(const Supplied& supplied, Shape shape) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (supplied.strides[axis] == 0) shape[axis] = 1;
  }
  return shape;
}

}  // namespace

void Normalize::reshape(const Options& options, const Source& input, const View& output) {
  engine().clear();
  check(output, "the output");
  const View whole = input.whole();
  refuse_int32(whole, output);
  const Geometry& geometry = options.geometry;
  const Colour colour = plan_colour(options, whole, output);
  const View sampled = sampled_shape(options, colour, whole, output);
  MomentsJob job{.shape = to_dims(sampled.shape, 1), .output = match_output(sampled, output)};

  placements_.clear();
  bool resampled = !geometry.regions.empty();
  if (has_frame(whole) || resampled || geometry.roi || geometry.fit != Fit::stretch) {
    const Rect canvas = frame_of(sampled, "roi or fit");
    placements_ = place(geometry, frame_of(whole, "roi or fit"), canvas);
    const auto& [from, to] = placements_.front();
    resampled |= input.yuv || to != canvas || from.width != to.width || from.height != to.height;
  }
  if (resampled || colour.gray_weights) {
    for (const View& view : {whole, sampled})
      check_picture_size(view, "resizing or mixing colours");
  }
  set_source(job, options, colour, input, whole, placements_, resampled);
  if (options.unit_range && is_integer(whole.type)) {
    job.input.quantization.scale /= highest_value(whole);
  }

  const Affine& affine = job.affine.emplace(describe_affine(options, sampled));
  const bool computed = !affine.mean || !affine.std;
  if (computed) {
    job.reduced = to_set(reduced_axes(options.axes, sampled));
    job.smooth = options.smooth;
    check_counts(job, options);
  } else if (options.axes) {
    parse_axes(*options.axes, sampled);
  }
  if (options.keep_statistics) {
    job.report = {computed ? reduce_shape(sampled.shape, job.reduced)
                           : supplied_shape(*affine.mean, sampled.shape)};
  }
  engine().plan(std::move(job));
}

void Normalize::remember(double weight) {
  if (!(weight >= 0 && weight <= 1)) fail("the weight is ", weight, "; it must be 0 to 1");
  engine().remember(weight);
}

}  // namespace keel
