#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "analysis/gate.hpp"

/// Simulated nightly runs for the gate: 300 cells, each with 2% of noise between nights.
namespace rdmabench {

class GateSimulation {
 public:
  static constexpr std::size_t kCells = 300;
  static constexpr std::size_t kDropped = 30;

  /// On any night, each cell is 15% slow with the chance `slow_chance`. It starts with a full
  /// baseline.
  GateSimulation(std::uint64_t seed, double slow_chance)
      : random_(seed), randomly_slow_(slow_chance) {
    for (int night = 0; night < 20; ++night) next(gate_, 0);
  }

  /// Runs this many nights with no lasting drop, and returns the share of them that fail.
  double failing_share(int nights) {
    int failing = 0;
    for (int night = 0; night < nights; ++night)
      failing += regressions(next(gate_, 0), kCells) > 0 ? 1 : 0;
    return static_cast<double>(failing) / nights;
  }

  /// In each trial, 30 cells drop by 10%. Returns the share of them that are regressions on the
  /// second night.
  double caught_share(int trials) {
    std::size_t caught = 0;
    for (int trial = 0; trial < trials; ++trial) {
      next(gate_, 0);
      Gate fork = gate_;
      next(fork, kDropped);
      caught += regressions(next(fork, kDropped), kDropped);
    }
    return static_cast<double>(caught) / (trials * static_cast<double>(kDropped));
  }

 private:
  static std::size_t regressions(const std::vector<Judgement>& judgements, std::size_t among) {
    return static_cast<std::size_t>(std::ranges::count(std::span(judgements).first(among),
                                                       Verdict::kRegression, &Judgement::verdict));
  }

  std::vector<Judgement> next(Gate& gate, std::size_t dropped) {
    std::vector<Observation> night(kCells);
    for (std::size_t cell = 0; cell < kCells; ++cell) {
      night[cell].configuration = static_cast<std::int64_t>(cell);
      const double level = 100 * std::exp(noise_(random_));
      night[cell].typical =
          level * (cell < dropped ? 0.9 : 1) * (randomly_slow_(random_) ? 0.85 : 1);
    }
    return gate.judge(night);
  }

  std::mt19937_64 random_;
  std::normal_distribution<double> noise_{0, 0.02};
  std::bernoulli_distribution randomly_slow_;
  Gate gate_;
};

}  // namespace rdmabench
