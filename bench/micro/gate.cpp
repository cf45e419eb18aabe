// The error rates of the gate and of `history`, as counters, and what a search for change points
// costs.
#include <benchmark/benchmark.h>

#include "analysis/change_points.hpp"
#include "gate_simulation.hpp"

namespace rdmabench {
namespace {

/// 50 testbeds of 300 cells, each for 20 nights and then 200 that count.
void gate_false_alarms(benchmark::State& state, const NoiseKind& noise) {
  constexpr int kSeeds = 50;
  double failing = 0;
  double caught = 0;
  for ([[maybe_unused]] auto iteration : state) {
    for (std::uint64_t seed = 1; seed <= kSeeds; ++seed) {
      GateSimulation simulation(seed, noise, 300);
      simulation.failing_share(20);
      failing += simulation.failing_share(200);
      caught += simulation.share_caught_by_second_night();
    }
  }
  state.counters["clean_nights_failing_pct"] = 100 * failing / kSeeds;
  state.counters["drops_caught_pct"] = 100 * caught / kSeeds;
}

/// 200 trials of each kind of loss, in one cell of 30 and in all of them.
void gate_losses(benchmark::State& state, const NoiseKind& noise) {
  constexpr int kTrials = 200;
  for ([[maybe_unused]] auto iteration : state) {
    for (const LossKind& loss : kLossKinds) {
      for (const std::size_t affected : {1U, 30U}) {
        double caught = 0;
        for (std::uint64_t seed = 1; seed <= kTrials; ++seed)
          caught += GateSimulation(seed, noise, 30).fails_in_time(loss, affected) ? 1 : 0;
        state.counters[std::string(loss.name) + (affected == 1 ? "_one" : "_all")] =
            100 * caught / kTrials;
      }
    }
  }
}

/// 2,000 series of 100 nights without a change, and 200 that drop by 10% after 50.
void history_errors(benchmark::State& state, const NoiseKind& noise) {
  constexpr int kSeries = 2000;
  constexpr int kDropping = 200;
  double spurious = 0;
  double found = 0;
  for ([[maybe_unused]] auto iteration : state) {
    for (std::uint64_t seed = 1; seed <= kSeries; ++seed) {
      std::vector<double> values = NightlyNoise(seed, noise, 1).series(100);
      spurious += static_cast<double>(find_change_points(values).size());
      if (seed > kDropping) continue;
      for (double& value : std::span(values).subspan(50)) value *= 0.9;
      found += std::ranges::any_of(
                   find_change_points(values),
                   [](const ChangePoint& point) { return point.at <= 53 && point.until >= 47; })
                   ? 1
                   : 0;
    }
  }
  state.counters["false_points_in_100_series"] = 100 * spurious / kSeries;
  state.counters["drops_found_pct"] = 100 * found / kDropping;
}

const bool error_rates_registered = [] {
  const std::map<std::string, NoiseKind> noises{
      {"independent", {}},
      {"correlated", {.correlation = 0.6}},
      {"shared", {.shared = 0.9}},
      {"shared_and_correlated", {.correlation = 0.6, .shared = 0.9}},
      {"slow_cells", {.slow_cells = 0.01}},
      {"slow_repetitions", {.slow_repetitions = 0.005}},
      {"five_percent", {.deviation = 0.05}}};
  for (const auto& [name, function] : {std::pair{"error_rates/false_alarms/", &gate_false_alarms},
                                       {"error_rates/losses/", gate_losses},
                                       {"error_rates/history/", history_errors}}) {
    for (const auto& [kind, noise] : noises) {
      benchmark::RegisterBenchmark((name + kind).c_str(), function, noise)
          ->Iterations(1)
          ->Unit(benchmark::kSecond);
    }
  }
  return true;
}();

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
