#include <dnnl.hpp>

#include "contenders.hpp"

// From the OpenMP runtime that oneDNN loads.
extern "C" void omp_set_num_threads(int count);

namespace keel::bench {
namespace {

using dnnl::memory;
using Step = std::pair<dnnl::primitive, std::unordered_map<int, memory>>;

Step filter(const Stage& stage, const dnnl::engine& engine) {
  const Case& work = stage.work;
  const int64_t channels = size_on(work.input, 'c');
  const memory::desc tensor({1, channels, work.height(), work.width()}, memory::data_type::u8,
                            memory::format_tag::nhwc);
  const memory::dims sizes{channels, 1, 1, 3, 3};
  dnnl::primitive_attr attributes;
  attributes.set_scales_mask(DNNL_ARG_WEIGHTS, 0);
  const dnnl::convolution_forward::primitive_desc description(
      engine, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, tensor,
      {sizes, memory::data_type::s8, memory::format_tag::any}, tensor, {1, 1}, {1, 1}, {1, 1},
      attributes);
  memory plain({sizes, memory::data_type::s8, memory::format_tag::goihw}, engine);
  for (int64_t channel = 0; channel < channels; ++channel) {
    std::ranges::copy(kWeights, static_cast<int8_t*>(plain.get_data_handle()) + 9 * channel);
  }
  memory packed(description.weights_desc(), engine);
  dnnl::stream stream(engine);
  dnnl::reorder(plain, packed).execute(stream, plain, packed);
  stream.wait();
  const memory scale({{1}, memory::data_type::f32, memory::format_tag::a}, engine);
  *static_cast<float*>(scale.get_data_handle()) = kWeightScale;
  return {dnnl::convolution_forward(description),
          {{DNNL_ARG_SRC, {tensor, engine, stage.input.as()}},
           {DNNL_ARG_DST, {tensor, engine, stage.output.as()}},
           {DNNL_ARG_WEIGHTS, packed},
           {DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, scale}}};
}

Step group_norm(const Stage& stage, const dnnl::engine& engine) {
  const Case& work = stage.work;
  const int64_t channels = size_on(work.input, 'c');
  const memory::desc tensor(
      {1, channels, work.height(), work.width()}, memory::data_type::f32,
      work.input.layout == "nchw" ? memory::format_tag::nchw : memory::format_tag::nhwc);
  const auto by_channel = [&](const Parameter& parameter) {
    const memory values({{channels}, memory::data_type::f32, memory::format_tag::a}, engine);
    std::ranges::copy(parameter.values, static_cast<float*>(values.get_data_handle()));
    return values;
  };
  dnnl::post_ops after;
  if (work.activation == Activation::silu)
    after.append_eltwise(dnnl::algorithm::eltwise_swish, 1, 0);
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(after);
  const dnnl::group_normalization_forward primitive(
      {engine, dnnl::prop_kind::forward_inference, tensor, tensor, work.groups, 1e-5F,
       dnnl::normalization_flags::use_scale | dnnl::normalization_flags::use_shift, attributes});
  const std::unordered_map<int, memory> arguments{
      {DNNL_ARG_SRC, {tensor, engine, stage.input.as()}},
      {DNNL_ARG_DST, {tensor, engine, stage.output.as()}},
      {DNNL_ARG_SCALE, by_channel(gamma_of(work))},
      {DNNL_ARG_SHIFT, by_channel(beta_of(work))}};
  return {primitive, arguments};
}

}  // namespace

void add_onednn(const Stage& stage, Contenders& contenders) {
  const Kind kind = stage.work.kind;
  if (kind != Kind::group_norm && kind != Kind::depthwise) return;
  omp_set_num_threads(stage.execution.threads);
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  const Step step = (kind == Kind::group_norm ? group_norm : filter)(stage, engine);
  contenders.push_back({"oneDNN", [=, stream = dnnl::stream(engine)]() mutable {
                          step.first.execute(stream, step.second);
                          stream.wait();
                        }});
}

}  // namespace keel::bench
