#include <xnnpack.h>

#include "contenders.hpp"
#include "keel/message.hpp"

namespace keel::bench {
namespace {

void check(xnn_status status) {
  if (status != xnn_status_success) fail("XNNPACK refused a case, with status ", status);
}

xnn_operator_t average(const Stage& stage, pthreadpool_t threads) {
  const Case& work = stage.work;
  const size_t channels = size_on(work.input, 'c');
  xnn_operator_t made = nullptr;
  check(xnn_create_global_average_pooling_nwc_qu8(channels, channels, channels, 0, 1, 0, 1, 0, 255,
                                                  0, &made));
  check(xnn_setup_global_average_pooling_nwc_qu8(made, 1,
                                                 static_cast<size_t>(work.width()) * work.height(),
                                                 stage.input.as(), stage.output.as(), threads));
  return made;
}

xnn_operator_t subtract(const Stage& stage, pthreadpool_t threads) {
  const Case& work = stage.work;
  const Quantization x = work.input.quantization, y = work.operand.quantization,
                     out = work.output.quantization;
  const std::vector<size_t> first(work.input.shape.begin(), work.input.shape.end());
  const std::vector<size_t> second(work.operand.shape.begin(), work.operand.shape.end());
  xnn_operator_t made = nullptr;
  check(xnn_create_subtract_nd_qu8(x.zero_point, static_cast<float>(x.scale), y.zero_point,
                                   static_cast<float>(y.scale), out.zero_point,
                                   static_cast<float>(out.scale), 0, 255, 0, &made));
  check(xnn_setup_subtract_nd_qu8(made, first.size(), first.data(), second.size(), second.data(),
                                  stage.input.as(), stage.operand.as(), stage.output.as(),
                                  threads));
  return made;
}

xnn_operator_t filter(const Stage& stage, pthreadpool_t threads) {
  const Case& work = stage.work;
  const size_t channels = size_on(work.input, 'c');
  std::vector<uint8_t> weights(9 * channels);
  for (size_t at = 0; at < weights.size(); ++at) weights[at] = kWeights[at % 9] + 128;
  xnn_operator_t made = nullptr;
  check(xnn_create_convolution2d_nhwc_qu8(1, 1, 1, 1, 3, 3, 1, 1, 1, 1, channels, 1, 1, channels,
                                          channels, 0, 1, 128, kWeightScale, weights.data(),
                                          nullptr, 0, 1, 0, 255, 0, &made));
  check(xnn_setup_convolution2d_nhwc_qu8(made, 1, work.height(), work.width(), stage.input.as(),
                                         stage.output.as(), threads));
  return made;
}

}  // namespace

void add_xnnpack(const Stage& stage, Contenders& contenders) {
  const Kind kind = stage.work.kind;
  if (kind < Kind::mean) return;
  const std::shared_ptr<pthreadpool> threads(
      stage.execution.threads > 1 ? pthreadpool_create(stage.execution.threads) : nullptr,
      pthreadpool_destroy);
  check(xnn_initialize(nullptr));
  xnn_operator_t made = (kind == Kind::mean    ? average
                         : kind == Kind::arith ? subtract
                                               : filter)(stage, threads.get());
  const std::shared_ptr<xnn_operator> operation(made, xnn_delete_operator);
  contenders.push_back({"XNNPACK", [=] { xnn_run_operator(operation.get(), threads.get()); }});
}

}  // namespace keel::bench
