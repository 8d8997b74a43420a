// Hands a case to newest.py.
#include <glib.h>

#include <filesystem>
#include <fstream>

#include "contenders.hpp"
#include "elements/owners.hpp"
#include "keel/message.hpp"
#include "keel/npy.hpp"

namespace keel::bench {
namespace {

template <class Values>
std::string to_json(const Values& values) {
  std::string text;
  for (const auto value : values) text += concat(text.empty() ? "[" : ", ", +value);
  return text + "]";
}

std::string to_json(const Stage& stage, double bound) {
  const Case& work = stage.work;
  const Quantization x = work.input.quantization, y = work.operand.quantization,
                     out = work.output.quantization;
  const int64_t side = size_on(work.output, 'w');
  const int64_t rows =
      work.fit == Fit::letterbox ? side * work.height() / work.width() : size_on(work.output, 'h');
  return concat(
      R"({"kind": ")", kKindNames[static_cast<size_t>(work.kind)], R"(", "format": ")", work.format,
      R"(", "layout": ")", work.input.layout, R"(", "width": )", work.width(), R"(, "height": )",
      work.height(), R"(, "rows": )", rows, R"(, "resizes": )", work.resizes(), R"(, "computed": )",
      work.computed, R"(, "silu": )", work.activation == Activation::silu, R"(, "threads": )",
      stage.execution.threads, R"(, "bound": )", bound, R"(, "gamma": )",
      to_json(gamma_of(work).values), R"(, "beta": )", to_json(beta_of(work).values),
      R"(, "weights": )", to_json(kWeights), R"(, "weight_scale": )", kWeightScale,
      R"(, "scales": )", to_json(std::array{x.scale, y.scale, out.scale}), R"(, "zero_points": )",
      to_json(std::array{x.zero_point, y.zero_point, out.zero_point}), "}");
}

}  // namespace

Times time_newest_peers(const Stage& stage, double bound) {
  const char* python = std::getenv("KEEL_PEERS_PYTHON");
  if (python == nullptr) return {};
  const Case& work = stage.work;
  const gst::Owned<gchar> made(g_dir_make_tmp("keel-XXXXXX", nullptr));
  const std::filesystem::path folder = made.get();
  const auto save = [&](const char* file, const View& view, const Memory& memory) {
    std::ofstream(folder / file, std::ios::binary)
        << NpyHeader::write(view.type, view.shape)
        << std::string_view(memory.as<char>(), dense_bytes(view.type, view.shape));
  };
  std::ofstream(folder / "case.json") << to_json(stage, bound);
  save("x.npy", work.source().yuv ? View{Type::uint8, {work.input_bytes()}} : work.input,
       stage.input);
  if (work.kind == Kind::arith) save("y.npy", work.operand, stage.operand);
  library_runner(stage)();
  save("expected.npy", work.output, stage.output);

  std::array<const char*, 4> command{python, KEEL_NEWEST_SCRIPT, made.get(), nullptr};
  gchar* printed = nullptr;
  gchar* complaints = nullptr;
  gint status = -1;
  g_spawn_sync(nullptr, const_cast<gchar**>(command.data()), nullptr, G_SPAWN_DEFAULT, nullptr,
               nullptr, &printed, &complaints, &status, nullptr);
  const gst::Owned<gchar> lines(printed), errors(complaints);
  std::filesystem::remove_all(folder);
  if (status != 0) fail("newest.py failed on ", work.name, ": ", errors ? errors.get() : python);
  Times times;
  std::istringstream stream(lines.get());
  for (std::string peer; std::getline(stream >> std::ws, peer, '\t');) stream >> times[peer];
  return times;
}

}  // namespace keel::bench
