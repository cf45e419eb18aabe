// The verdict and the heat map for simulated results of 1,024 nodes, read from a database.
#include "report/fleet.hpp"

#include <benchmark/benchmark.h>
#include <unistd.h>

#include <filesystem>

#include "../../tests/fleet/simulation.hpp"
#include "store/store.hpp"

namespace rdmabench {
namespace {

void judge_stored_fleet(benchmark::State& state) {
  test::SimulatedFleet fleet = test::large_fleet({7, 100, 101, 640, 1023});
  if (state.range(0) > 1) fleet.rails = {"0", "1", "2", "3", "4", "5", "6", "7"};
  const auto path =
      std::filesystem::temp_directory_path() / ("rdmabench-fleet-" + std::to_string(getpid()));
  {
    Store store(path, Store::Access::kWrite);
    std::vector<Run> runs = fleet.runs();
    store.merge(runs);
    for ([[maybe_unused]] auto iteration : state) {
      runs.clear();
      for (const RunListing& listing : store.runs().list())
        runs.push_back(store.load(listing.run.id));
      state.counters["named"] = static_cast<double>(judge_fleet(runs).findings.size());
      benchmark::DoNotOptimize(fleet_html(runs));
    }
    state.counters["pairs"] = static_cast<double>(runs.size());
  }
  std::filesystem::remove(path);
}
BENCHMARK(judge_stored_fleet)
    ->Arg(1)
    ->Arg(8)
    ->ArgName("rails")
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rdmabench
