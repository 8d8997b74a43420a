// Keel's side of gpu.py, which owns the memory and the stream.
#include <iostream>

#include "keel/keel.hpp"

namespace {

using namespace keel;

template <class Kind>
Operation* planned(void* stream, const typename Kind::Options& options, const View& input,
                   const View& output) {
  auto operation = std::make_unique<Kind>(Execution{.device = Device::open(0, stream)});
  operation->reshape(options, input, output);
  return operation.release();
}

}  // namespace

/// `shape` is n, c, h, w. Returns null if the row is refused.
extern "C" Operation* plan_row(const char* title, const int64_t* shape, void* stream) try {
  const std::string_view kind = title;
  const Shape planar(shape, shape + 4);
  const Shape pixels{shape[0], shape[2], shape[3], shape[1]};
  const View frames{Type::uint8, pixels, "nhwc"};
  const View floats{Type::float32, planar, "nchw"};
  if (kind == "supplied") {
    return planned<Normalize>(
        stream,
        {.mean = {{0.485F, 0.456F, 0.406F}}, .std = {{0.229F, 0.224F, 0.225F}}, .unit_range = true},
        frames, floats);
  }
  if (kind == "computed") return planned<Normalize>(stream, {}, frames, floats);
  if (kind == "mean")
    return planned<Mean>(stream, {}, frames, {Type::uint8, {shape[0], shape[1]}, "nc"});
  const View halves{Type::float16, kind == "nchw" ? planar : pixels, title};
  const Parameter gamma({shape[1]}, std::vector<float>(shape[1], 1.5));
  return planned<GroupNorm>(
      stream, {.groups = 32, .gamma = gamma, .beta = gamma, .activation = Activation::silu}, halves,
      halves);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return nullptr;
}

extern "C" void run_row(Operation* operation, const void* input, void* output) {
  operation->run(input, output);
}
