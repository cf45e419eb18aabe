// The summary and the whole report, with its plots, for a made-up sweep of 10,080 cells.
#include "workflow/report.hpp"

#include <benchmark/benchmark.h>
#include <unistd.h>

#include <filesystem>

#include "analysis/sweep_summary.hpp"
#include "support/made_up_sweep.hpp"

namespace rdmabench {
namespace {

Run large_sweep() {
  return test::sweep_with({}, {}, R"({"op": ["write", "read"], "size": {"from": 2, "to": "2M"},
      "qps": [1, 2, 4, 8, 16, 32, 64, 128, 256, 1024], "mtu": [1024, 4096], "tos": [0, 40, 104, 160],
      "memory": ["host", "peermem", "dmabuf"]})");
}

void summarise_large_sweep(benchmark::State& state) {
  const Run run = large_sweep();
  for ([[maybe_unused]] auto iteration : state)
    state.counters["effects"] = static_cast<double>(summarise_sweep(run).effects.size());
  state.counters["cells"] = static_cast<double>(run.cells.size());
}
BENCHMARK(summarise_large_sweep)->Unit(benchmark::kMillisecond);

void report_large_sweep(benchmark::State& state) {
  const auto directory =
      std::filesystem::temp_directory_path() / ("rdmabench-report-" + std::to_string(getpid()));
  std::filesystem::create_directory(directory);
  {
    Store store(directory / "results.db", Store::Access::kWrite);
    Run run = large_sweep();
    run.started = "2026-01-01T02:00:00Z";
    run.uid = "large@" + run.started;
    store.add(run);
    workflow::ReportOptions options;
    options.directory = directory;
    for ([[maybe_unused]] auto iteration : state) {
      state.counters["page_bytes"] =
          static_cast<double>(std::filesystem::file_size(workflow::report(store, options).page));
    }
  }
  std::filesystem::remove_all(directory);
}
BENCHMARK(report_large_sweep)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rdmabench
