// Runs each benchmark row once through Keel and once as plain loops, between marks for the plugin.
// Each line has the row, the backend, its elements, and the two counts that the plugin adds.
#include <unistd.h>

#include <iostream>

#include "../rows.hpp"
#include "keel/message.hpp"
#include "mark.hpp"
#include "plain.hpp"

int main(int count, char** arguments) try {
  using namespace keel;
  using namespace keel::bench;
  for (const Case& work : peer_cases()) {
    if (count > 1 && !work.name.contains(arguments[1])) continue;
    const Stage stage{work, make_input(work), Memory(work.output_bytes()), {.threads = 1}};
    const Stage plain_stage{work, stage.input, Memory(work.output_bytes()), {}};
    const View& counted = work.kind == Kind::mean ? work.input : work.output;
    std::cout << work.name << '\t' << name(Mean().backend()) << '\t'
              << dense_bytes(Type::uint8, counted.shape) << std::flush;
    for (const Runner& run : {library_runner(stage), plain_runner(plain_stage)}) {
      close(kStartMark);
      run();
      close(kEndMark);
    }
    std::cout << '\n';
    const double distance = mean_distance(work, stage.output.as(), plain_stage.output.as());
    if (!(distance < (work.kind == Kind::arith ? 1e-2 : 1e-3)))
      fail("the plain loops differ from Keel by ", distance, " on ", work.name);
  }
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << "keel-count: " << error.what() << '\n';
  return EXIT_FAILURE;
}
