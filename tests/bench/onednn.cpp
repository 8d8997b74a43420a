#include <dnnl.hpp>

#include "contenders.hpp"

// From the OpenMP runtime that oneDNN loads.
extern "C" void omp_set_num_threads(int count);

namespace keel::bench {

void add_onednn(const Stage& stage, Contenders& contenders) {
  const Case& work = stage.work;
  if (work.kind != Kind::group_norm) return;
  omp_set_num_threads(stage.execution.threads);
  using dnnl::memory;
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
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
  contenders.push_back({"oneDNN", [=, stream = dnnl::stream(engine)]() mutable {
                          primitive.execute(stream, arguments);
                          stream.wait();
                        }});
}

}  // namespace keel::bench
