// Expanding a scenario, and storing a repetition.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <filesystem>

#include "scenario/plan.hpp"
#include "store/recorder.hpp"

namespace rdmabench {
namespace {

/// A run of 100 × `hundreds` cells.
Run plan_of(std::int64_t hundreds) {
  const std::string text =
      R"({"matrix": {"size": {"from": 1, "to": 50, "step": 1}, "memory": ["host", "dmabuf"],
      "qps": {"from": 1, "step": 1, "to": )" +
      std::to_string(hundreds) + "}}}";
  return plan_run({parse_scenario(text, "benchmark")}, {});
}

void expand_scenario(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state)
    benchmark::DoNotOptimize(plan_of(state.range(0) / 100));
  state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK(expand_scenario)
    ->Arg(1000)
    ->Arg(100'000)
    ->ArgName("cells")
    ->Unit(benchmark::kMillisecond);

void store_repetition(benchmark::State& state) {
  const auto path =
      std::filesystem::temp_directory_path() / ("rdmabench-micro-" + std::to_string(getpid()));
  {
    Recorder recorder(path, [](const std::string& /*line*/) {});
    Run run = plan_of(2);
    recorder.add({&run, 1});
    std::size_t count = 0;
    for ([[maybe_unused]] auto iteration : state) {
      const std::size_t position = count++ % run.cells.size();
      run.cells[position].samples.emplace_back().figures[Metric::kBandwidth] = 1;
      recorder.update_cell(run, position, run.cells[position], true);
    }
  }
  std::filesystem::remove(path);
}
BENCHMARK(store_repetition)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rdmabench
