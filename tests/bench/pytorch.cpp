// PyTorch through its C++ interface, without Python's overhead.
#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/native_group_norm.h>
#include <ATen/ops/silu.h>
#include <c10/core/InferenceMode.h>
#include <malloc.h>

#include "contenders.hpp"

namespace keel::bench {

void add_pytorch(const Stage& stage, Contenders& contenders) {
  const Case& work = stage.work;
  if (work.kind != Kind::group_norm) return;
  at::set_num_threads(stage.execution.threads);
  // It allocates its output, which must not cost page faults.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);

  at::Tensor input = at::from_blob(stage.input.as(), work.input.shape);
  if (work.input.layout == "nhwc") input = input.permute({0, 3, 1, 2});
  const auto to_tensor = [](Parameter parameter) {
    return at::from_blob(parameter.values.data(), parameter.shape).clone();
  };
  const auto output = std::make_shared<at::Tensor>();
  const auto run = [=, &work, gamma = to_tensor(gamma_of(work)), beta = to_tensor(beta_of(work))] {
    const c10::InferenceMode inference;
    output->reset();
    *output = std::get<0>(at::native_group_norm(input, gamma, beta, 1, input.size(1),
                                                input.size(2) * input.size(3), work.groups, 1e-5));
    if (work.activation == Activation::silu) at::silu_(*output);
  };
  contenders.push_back({"PyTorch", run, [=] { return output->data_ptr(); }});
}

}  // namespace keel::bench
