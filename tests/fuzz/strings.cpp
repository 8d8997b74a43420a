// Parameters and axes, and then the operations that take them.
#include "fuzz.hpp"
#include "keel/keel.hpp"

void fuzz(FuzzedDataProvider& data) {
  using namespace keel;
  const View input{data.PickValueInArray({Type::uint8, Type::int16, Type::float32}),
                   {2, 3, 4, 3},
                   data.PickValueInArray({"nhwc", "nchw", ""})};
  const auto parameter = [&] {
    const std::string text = data.ConsumeRandomLengthString();
    // Only text is wanted here, and no file of this machine.
    if (text.contains('/')) throw Error("a path");
    return parse_parameter(text);
  };
  const std::vector<std::byte> in(dense_bytes(input.type, input.shape), std::byte{7});
  const auto run = [&](auto operation, const View& output, const auto& options,
                       const auto&... operand) {
    operation.reshape(options, input, operand..., output);
    std::vector<std::byte> out(dense_bytes(output.type, output.shape));
    operation.run(in.data(), out.data());
  };
  const int kind = data.ConsumeIntegralInRange(0, 4);
  if (kind == 0)
    run(Normalize(), input,
        Normalize::Options{.mean = parameter(), .axes = data.ConsumeRandomLengthString()});
  if (kind == 1)
    run(GroupNorm(), input,
        GroupNorm::Options{.gamma = parameter(), .mean = parameter(), .variance = parameter()});
  if (kind == 2) {
    const Mean::Options options{data.ConsumeRandomLengthString()};
    run(Mean(), {input.type, Mean::result_shape(options, input)}, options);
  }
  if (kind == 3) {
    const Arith::Options options{Arith::Op{data.ConsumeIntegralInRange(0, 15)},
                                 Arith::Overflow{data.ConsumeIntegralInRange(0, 1)}};
    const Arith::Constant operand{parameter(), data.ConsumeRandomLengthString(7)};
    run(Arith(), Arith::result(options, input, operand), options, operand);
  }
  if (kind == 4)
    run(Depthwise(), input,
        Depthwise::Options{
            .weights = parameter(), .weight_scale = parameter(), .bias = parameter()});
}
