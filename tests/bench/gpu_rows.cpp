// Keel's side of gpu.py, which owns the stream and the clock.
#include <iostream>

#include "keel/message.hpp"
#include "rows.hpp"

namespace {

using namespace keel;

template <class Kind>
Operation* planned(void* stream, const typename Kind::Options& options, const View& input,
                   const View& output) {
  auto operation = std::make_unique<Kind>(Execution{.device = Device::open(0, stream)});
  operation->reshape(options, input, output);
  return operation.release();
}

/// Times a row, which moves so many bytes, by calling run_case with its runner.
using Timer = void (*)(const char* title, const bench::Runner* runner, int64_t bytes);

void time_case(const bench::Case& work, const std::shared_ptr<Device>& device, Timer time) {
  const int64_t out_span = work.output.offset + work.output_bytes();
  bench::Stage stage{work, make_input(work), bench::Memory(out_span), {}};
  library_runner(stage)();

  const auto uploaded = [&](const bench::Memory& memory, int64_t bytes) {
    const auto copy = device->allocate(bytes + 1);
    device->upload(copy.get(), memory.as(), bytes + 1);
    return copy;
  };
  const bench::Memory result(out_span);
  const auto in = uploaded(stage.input, work.input_span());
  const auto operand = uploaded(stage.operand, work.operand_bytes());
  const auto out = uploaded(result, out_span);
  stage.execution.device = device;
  const bench::Runner runner = [&, operation = plan(stage)] {
    operation->run({in.get(), in.get(), in.get()}, {operand.get()}, out.get());
  };
  runner();
  device->download(result.as(), out.get(), out_span);
  device->finish();
  const int64_t first = work.output.offset;
  const double distance = mean_distance(work, result.as() + first, stage.output.as() + first);
  if (!(distance <= bound_for(work))) fail(work.name, " differs from the CPU's by ", distance);
  time(work.name.c_str(), &runner, work.input_bytes() + work.operand_bytes() + work.output_bytes());
}

}  // namespace

/// The rows of the CPU's benchmark or, for a seed, of its sweep. Returns whether all were right.
extern "C" bool time_cases(const unsigned* seed, void* stream, Timer time) try {
  const auto device = Device::open(0, stream);
  const auto time_all = [&](const std::vector<bench::Case>& cases) {
    for (const bench::Case& work : cases) time_case(work, device, time);
  };
  time_all(seed != nullptr ? bench::sweep_cases(*seed) : bench::peer_cases());
  if (seed == nullptr) time_all(bench::wide_cases());
  return true;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return false;
}

extern "C" void run_case(const bench::Runner* runner) { (*runner)(); }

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
