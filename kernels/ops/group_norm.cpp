#include "keel/group_norm.hpp"

#include <cmath>

#include "keel/message.hpp"
#include "ops/describe.hpp"

namespace keel {
namespace {

/// The job's spare axis runs over the channels of a group.
constexpr size_t kWithinGroup = kJobRank - 1;

/// Reads N×G or G values, also as one flat list.
Supplied per_group(const Parameter& parameter, const View& view, int64_t groups,
                   std::string_view name) {
  check_values(parameter, name);
  const auto n = find_axis(view, 'n');
  const int64_t batch = size_on(view, 'n');
  Shape shape = parameter.shape;
  while (shape.size() > 2 && shape.back() == 1) shape.pop_back();
  if (shape == Shape{batch * groups}) shape = {batch, groups};
  const Supplied table =
      broadcast({shape, parameter.values}, {.shape = {batch, groups}, .layout = "ng"}, name);
  Supplied supplied{table.values};
  if (n) supplied.strides[*n] = table.strides[0];
  supplied.strides[channel_axis(view)] = table.strides[1];
  return supplied;
}

Affine describe_affine(const GroupNorm::Options& options, const View& view, int64_t groups) {
  check_not_negative(options.epsilon, "epsilon");
  Affine affine{.gain = broadcast(options.gamma, view, "gamma"),
                .bias = broadcast(options.beta, view, "beta"),
                .epsilon = options.epsilon,
                .activation = options.activation};
  if (options.mean && options.variance) {
    affine.mean = per_group(*options.mean, view, groups, "mean");
    affine.std = per_group(*options.variance, view, groups, "variance");
    for (double& value : affine.std->values) {
      check_not_negative(value, "a variance");
      if (value + options.epsilon == 0) fail("a variance and epsilon are both 0; one must be more");
      value = std::sqrt(value + options.epsilon);
    }
  } else if (options.mean || options.variance) {
    fail(options.mean ? "mean" : "variance",
         " is set alone; give both mean and variance, or neither");
  }
  return affine;
}

}  // namespace

void GroupNorm::reshape(const Options& options, const Source& input, const View& output) {
  engine().clear();
  const View whole = input.whole();
  refuse_int32(whole, output);
  if (!find_axis(whole, 'c')) {
    fail("group norm needs a layout with a c axis, but the input ", whole.shape, " has ",
         whole.layout.empty() ? "none; set in-layout, such as nchw or nhwc" : whole.layout);
  }
  const size_t c = channel_axis(whole);
  const auto n = find_axis(whole, 'n');
  const int64_t channels = whole.shape[c];
  const int64_t groups = options.groups == 0 ? channels : options.groups;
  if (groups < 0 || channels % groups != 0) {
    fail("groups is ", groups, "; it must divide the ", channels, " channels of ", whole.layout,
         whole.shape, ", or be 0 for one per channel");
  }

  MomentsJob job{.shape = to_dims(whole.shape, 1), .output = match_output(whole, output)};
  set_input(job, input, whole);
  Affine& affine = job.affine.emplace(describe_affine(options, whole, groups));
  job.reduced.set();
  if (n) job.reduced.reset(*n);
  if (groups > 1) job.reduced.reset(c);
  if (groups > 1 && groups < channels) {
    if (job.image) fail("groups is ", groups, "; for an image in planes it must be 0 or 1");
    job.shape[c] = groups;
    job.shape[kWithinGroup] = channels / groups;
    for (Dims* strides :
         {&job.input.strides, &job.output.strides, &affine.gain.strides, &affine.bias.strides}) {
      (*strides)[kWithinGroup] = (*strides)[c];
      (*strides)[c] *= channels / groups;
    }
  }
  if (options.keep_statistics) {
    Shape shape{size_on(whole, 'n'), groups};
    if (n > c) std::swap(shape[0], shape[1]);
    job.report = {options.mean ? options.mean->shape : shape, true};
  }
  engine().plan(std::move(job));
}

}  // namespace keel
