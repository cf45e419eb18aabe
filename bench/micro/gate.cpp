// The gate's error rates, as counters, and what a search for change points costs.
#include <benchmark/benchmark.h>

#include "analysis/change_points.hpp"
#include "gate_simulation.hpp"

namespace rdmabench {
namespace {

/// The argument is the percentage of cells that are 15% slow on any one night.
void gate_rates(benchmark::State& state) {
  constexpr int kSeeds = 10;
  double failing = 0;
  double caught = 0;
  for ([[maybe_unused]] auto iteration : state) {
    for (std::uint64_t seed = 1; seed <= kSeeds; ++seed) {
      GateSimulation simulation(seed, static_cast<double>(state.range(0)) / 100);
      failing += simulation.failing_share(1000);
      caught += simulation.caught_share(100);
    }
  }
  state.counters["clean_nights_failing_pct"] = 100 * failing / kSeeds;
  state.counters["drops_caught_pct"] = 100 * caught / kSeeds;
}
BENCHMARK(gate_rates)->Arg(0)->Arg(1)->Iterations(1)->Unit(benchmark::kSecond);

/// 1,000 nights with 2% of noise. The argument is the drop, in percent, after 600 of them.
void change_points(benchmark::State& state) {
  std::mt19937_64 random(1);
  std::normal_distribution<double> noise(0, 0.02);
  std::vector<double> values(1000);
  double found = 0;
  for ([[maybe_unused]] auto iteration : state) {
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] =
          std::exp(noise(random)) * (i < 600 ? 1 : 1 - static_cast<double>(state.range(0)) / 100);
    found += static_cast<double>(find_change_points(values).size());
  }
  state.counters["found"] = benchmark::Counter(found, benchmark::Counter::kAvgIterations);
}
BENCHMARK(change_points)->Arg(0)->Arg(10)->Iterations(1000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rdmabench
