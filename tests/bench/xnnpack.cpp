#include <xnnpack.h>

#include "contenders.hpp"
#include "keel/message.hpp"

namespace keel::bench {

void add_xnnpack(const Stage& stage, Contenders& contenders) {
  const Case& work = stage.work;
  if (work.kind != Kind::mean) return;
  const std::shared_ptr<pthreadpool> threads(
      stage.execution.threads > 1 ? pthreadpool_create(stage.execution.threads) : nullptr,
      pthreadpool_destroy);
  const size_t channels = size_on(work.input, 'c');
  xnn_operator_t made = nullptr;
  if (xnn_initialize(nullptr) != xnn_status_success ||
      xnn_create_global_average_pooling_nwc_qu8(channels, channels, channels, 0, 1, 0, 1, 0, 255, 0,
                                                &made) != xnn_status_success ||
      xnn_setup_global_average_pooling_nwc_qu8(
          made, 1, static_cast<size_t>(work.width()) * work.height(), stage.input.as(),
          stage.output.as(), threads.get()) != xnn_status_success) {
    fail("XNNPACK refused ", work.name);
  }
  const std::shared_ptr<xnn_operator> operation(made, xnn_delete_operator);
  contenders.push_back({"XNNPACK", [=] { xnn_run_operator(operation.get(), threads.get()); }});
}

}  // namespace keel::bench
