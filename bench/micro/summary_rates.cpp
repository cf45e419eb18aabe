// How often `summary` finds an effect in pure noise, and how often it finds a planted one.
// docs/summary.md has the results.
#include <benchmark/benchmark.h>

#include <array>

#include "analysis/sweep_summary.hpp"
#include "support/made_up_sweep.hpp"

namespace rdmabench {
namespace {

constexpr unsigned kSweeps = 500;
constexpr auto kMatrices = std::to_array<std::string_view>(
    {R"({"qps": [1, 4, 16], "tos": [0, 104]})",
     R"({"qps": [1, 4, 16], "size": ["64K", "256K", "1M"], "tos": [0, 104], "memory": ["host", "dmabuf"]})",
     test::kFiveAxes});

template <class Figure, class Found>
double percent_of_sweeps(std::string_view matrix, test::SweepNoiseLevels noise,
                         const Figure& figure, const Found& found) {
  unsigned count = 0;
  for (noise.seed = 1; noise.seed <= kSweeps; ++noise.seed) {
    const Run run = test::made_up_sweep(matrix, figure, noise);
    count += std::ranges::any_of(summarise_sweep(run).effects, found) ? 1U : 0U;
  }
  return 100.0 * count / kSweeps;
}

void summary_rates(benchmark::State& state, test::SweepNoiseLevels noise) {
  const std::string_view matrix = kMatrices.at(static_cast<std::size_t>(state.range()));
  const auto flat = [](const Cell&) { return 300.0; };
  const auto slow_tos = [](const Cell& cell) { return cell[Axis::kTos] == 104 ? 240.0 : 300; };
  const auto on_tos = [](const Effect& effect) { return effect.swept_axis().axis == Axis::kTos; };
  for ([[maybe_unused]] auto iteration : state) {
    state.counters["false_pct"] =
        percent_of_sweeps(matrix, noise, flat, [](const Effect&) { return true; });
    state.counters["found_pct"] = percent_of_sweeps(matrix, noise, slow_tos, on_tos);
  }
  state.counters["cells"] = static_cast<double>(test::made_up_sweep(matrix, flat).cells.size());
}

void for_each_matrix(benchmark::internal::Benchmark* benchmark) {
  benchmark->DenseRange(0, kMatrices.size() - 1)->Iterations(1)->Unit(benchmark::kSecond);
}

BENCHMARK_CAPTURE(summary_rates, five_steady_repetitions, {5, 0.004})->Apply(for_each_matrix);
BENCHMARK_CAPTURE(summary_rates, three_noisy_repetitions, {3, 0.03})->Apply(for_each_matrix);
BENCHMARK_CAPTURE(summary_rates, one_repetition, {1, 0.02})->Apply(for_each_matrix);
BENCHMARK_CAPTURE(summary_rates, noise_of_a_whole_cell, {5, 0.004, 0.02})->Apply(for_each_matrix);

}  // namespace
}  // namespace rdmabench
