// Times Keel beside its peers and the memory floor, and prints a table.
//
//   keel-bench [peers | wide | sweep=SEED | reshape] [cold] [threads=N] [backend=NAME] [only=TEXT]
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <format>
#include <iostream>
#include <map>
#include <numeric>

#include "contenders.hpp"
#include "keel/message.hpp"
#include "rows.hpp"

namespace keel::bench {
namespace {

constexpr int kRounds = 15;

/// Keeps each contender's best round, since other users of the machine can only slow one down.
class Collector final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      double& best = times.try_emplace(run.run_name.function_name, INFINITY).first->second;
      best = std::min(best, run.GetAdjustedRealTime());
    }
  }

  Times times;
};

void add_peers([[maybe_unused]] const Stage& stage, [[maybe_unused]] Contenders& contenders) {
#ifdef KEEL_HAS_OPENCV
  add_opencv(stage, contenders);
#endif
#ifdef KEEL_HAS_LIBYUV
  add_libyuv(stage, contenders);
#endif
#ifdef KEEL_HAS_XNNPACK
  add_xnnpack(stage, contenders);
#endif
#ifdef KEEL_HAS_ONEDNN
  add_onednn(stage, contenders);
#endif
#ifdef KEEL_HAS_PYTORCH
  add_pytorch(stage, contenders);
#endif
}

/// Throws unless each contender computes what the first one does.
void verify(const Stage& stage, const Contenders& contenders) {
  const Case& work = stage.work;
  const int64_t bytes = work.output_bytes();
  const Memory expected(bytes);
  std::memset(stage.output.as(), 0xFF, bytes);
  contenders.front().run();
  std::memcpy(expected.as(), stage.output.as(), bytes);
  for (const Contender& contender : contenders) {
    std::memset(stage.output.as(), 0xFF, bytes);
    contender.run();
    const void* result = contender.result ? contender.result() : stage.output.as();
    if (result == nullptr) continue;
    const double distance = mean_distance(work, result, expected.as());
    if (!(distance <= bound_for(work)))
      fail(contender.name, " differs from Keel by ", distance, " on ", work.name);
  }
}

/// Contenders take turns, so that a busy moment of the machine meets them all. `prepare` comes
/// before each run, and is not timed.
Times time_in_turns(const Contenders& contenders, const Runner& prepare = {}) {
  for (const Contender& contender : contenders) {
    const auto time = [&run = contender.run, &prepare](benchmark::State& state) {
      run();
      while (state.KeepRunning()) {
        if (prepare) {
          state.PauseTiming();
          prepare();
          state.ResumeTiming();
        }
        run();
      }
    };
    benchmark::RegisterBenchmark(contender.name.c_str(), time)
        ->Unit(benchmark::kMicrosecond)
        ->UseRealTime()
        ->MinTime(0.01);
  }
  Collector collector;
  for (int round = 0; round < kRounds; ++round) benchmark::RunSpecifiedBenchmarks(&collector);
  benchmark::ClearRegisteredBenchmarks();
  return collector.times;
}

Times measure(const Case& work, const Execution& execution, bool cold) {
  const Stage stage{work, make_input(work), Memory(work.output_bytes()), execution};
  Contenders contenders{{"Keel", library_runner(stage)}};
  add_floor(stage, contenders);
  if (execution.threads != 1) {
    Stage alone = stage;
    alone.execution.threads = 1;
    contenders.push_back({"one thread", library_runner(alone)});
  }
  if (!work.is_padded()) add_pipelines(stage, contenders);
  if (!work.required_peer.empty()) add_peers(stage, contenders);
  verify(stage, contenders);

  if (cold) return time_in_turns(contenders, [&] { evict_input(stage); });
  Times times = time_in_turns(contenders);
  if (!work.required_peer.empty()) times.merge(time_newest_peers(stage, bound_for(work)));
  return times;
}

std::string number(double value) {
  return std::format("{:.{}f}", value, value < 10 ? 2 : value < 100 ? 1 : 0);
}

/// Prints the cells about peers, and returns the ratio if it counts.
std::optional<double> print_peers(const Case& work, const Times& times) {
  double fastest = INFINITY;
  std::string peers;
  for (const auto& [peer, time] : times) {
    if (peer == "Keel" || peer == "one thread" || peer == "element" || peer == "floor") continue;
    fastest = std::min(fastest, time);
    peers += concat(peers.empty() ? "" : ", ", peer, " ", number(time));
  }
  if (!times.contains(work.required_peer)) {
    std::cout << " " << peers << " | " << work.required_peer << " is not installed |";
    return std::nullopt;
  }
  std::cout << " " << peers << " | " << number(fastest / times.at("Keel")) << " |";
  return fastest / times.at("Keel");
}

void print_reshaping(const Execution& execution, const std::string& only) {
  Contenders contenders;
  add_reshaping(execution, contenders);
  std::erase_if(contenders, [&](const Contender& own) { return !own.name.contains(only); });
  const Times times = time_in_turns(contenders);
  std::cout << "Microseconds per frame\n\n| Work | Steady | Changing | Cost |\n|---|--:|--:|--:|\n";
  for (size_t at = 0; at < contenders.size(); at += 2) {
    // Each run is two frames.
    const double steady = times.at(contenders[at].name) / 2;
    const double changing = times.at(contenders[at + 1].name) / 2;
    std::cout << "| " << contenders[at].name << " | " << number(steady) << " | " << number(changing)
              << " | " << number(changing - steady) << " |\n";
  }
}

void run(const std::map<std::string, std::string>& arguments) {
  const auto argument = [&](const char* key, const char* usual) {
    return arguments.contains(key) ? arguments.at(key) : usual;
  };
  const auto* backend = std::ranges::find(kBackendNames, argument("backend", "auto"));
  if (backend == kBackendNames.end()) fail("there is no backend ", argument("backend", ""));
  const Execution execution{static_cast<Backend>(backend - kBackendNames.begin()),
                            std::stoi(argument("threads", "1"))};
  if (arguments.contains("reshape")) return print_reshaping(execution, argument("only", ""));
  const bool sweep = arguments.contains("sweep");
  const bool with_peers = !sweep && !arguments.contains("wide");
  std::vector<Case> cases = with_peers ? peer_cases()
                            : sweep    ? sweep_cases(std::stoul(arguments.at("sweep")))
                                       : wide_cases();
  std::erase_if(cases, [&](const Case& work) { return !work.name.contains(argument("only", "")); });

  const bool cold = arguments.contains("cold");
  const bool shares = execution.threads != 1;
  std::cout << "Microseconds per frame; backend " << name(Mean(execution).backend()) << ", threads "
            << execution.threads << (cold ? ", cold input" : "")
            << "\n\n| Work | Keel | Element | Floor | Keel / floor |"
            << (shares ? " One thread / Keel |" : "")
            << (with_peers ? " Peers | Fastest peer / Keel |" : "") << "\n|---|--:|--:|--:|--:|"
            << (shares ? "--:|" : "") << (with_peers ? "---|--:|" : "") << "\n";
  std::map<std::string, std::vector<double>> logs_by_family;
  std::multimap<double, std::string, std::greater<>> over_floor;
  for (const Case& work : cases) {
    const Times times = measure(work, execution, cold);
    const double ratio = times.at("Keel") / times.at("floor");
    over_floor.emplace(ratio, work.name);
    std::cout << "| " << work.name << " | " << number(times.at("Keel")) << " | "
              << (work.is_padded() ? "" : number(times.at("element"))) << " | "
              << number(times.at("floor")) << " | " << number(ratio) << " |";
    if (shares) std::cout << " " << number(times.at("one thread") / times.at("Keel")) << " |";
    if (with_peers) {
      const double log = std::log(print_peers(work, times).value_or(NAN));
      for (const char* family :
           {"all rows", work.resizes()             ? "resizing"
                        : work.kind >= Kind::arith ? "arithmetic and depthwise"
                                                   : "normalize, group norm and mean"}) {
        logs_by_family[family].push_back(log);
      }
    }
    std::cout << '\n' << std::flush;
  }
  std::cout << '\n';
  for (const auto& [family, logs] : logs_by_family) {
    const double mean =
        std::exp(std::reduce(logs.begin(), logs.end()) / static_cast<double>(logs.size()));
    std::cout << "Geometric mean of " << family << ": "
              << (std::isnan(mean) ? "a peer is missing" : number(mean)) << '\n';
  }
  for (int shown = 0; const auto& [ratio, title] : over_floor) {
    if (sweep && shown++ < 5)
      std::cout << "Far from the floor: " << title << ", " << number(ratio) << '\n';
  }
}

}  // namespace
}  // namespace keel::bench

int main(int count, char** words) try {
  benchmark::Initialize(&count, words);
  std::map<std::string, std::string> arguments;
  for (const std::string word : std::span(words, count).subspan(1)) {
    const size_t sign = std::min(word.find('='), word.size());
    const std::string key = word.substr(0, sign);
    constexpr std::array kKeys = {"peers", "wide",    "sweep",   "reshape",
                                  "cold",  "threads", "backend", "only"};
    if (!std::ranges::contains(kKeys, key)) keel::fail("unknown argument ", word);
    arguments[key] = word.substr(std::min(sign + 1, word.size()));
  }
  keel::bench::run(arguments);
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << "keel-bench: " << error.what() << '\n';
  return EXIT_FAILURE;
}
