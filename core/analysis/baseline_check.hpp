#pragma once

#include <span>

#include "analysis/gate.hpp"
#include "analysis/lasting_loss.hpp"

/// The gate's test of one run's figures against their baselines.
namespace rdmabench {

/// A larger loss needs no second run to confirm it.
constexpr double kImmediateLoss = 0.25;
/// With a shorter baseline, only such a loss is judged from one run.
constexpr std::size_t kMinBaselineRuns = 8;

struct FigureTest {
  Series* series = nullptr;
  Judgement* judgement = nullptr;
  const Observation* cell = nullptr;
  double level = 0;
  double departure = 0;     ///< `level` less the baseline's mean
  double loss = 0;          ///< as a share of the baseline; above 0 is worse
  double spread = 0;        ///< the baseline's standard deviation
  double p = 1;             ///< one-sided; 1 if the change is too small to test
  double confirming_p = 1;  ///< the same, given that this run's noise partly repeats the last's

  [[nodiscard]] const FigureLimits& limits() const {
    return judgement->tail ? kTailLimits : kMainLimits;
  }
  [[nodiscard]] bool has_history() const { return series->baseline.size() >= kMinBaselineRuns; }
  /// Sets the departure, the loss and the spread, and the judgement's baseline.
  void measure_against_baseline();
};

/// Sets the p-values of a run's main figures, or of its p99s, and returns their noise.
TestbedNoise test_against_baselines(std::span<FigureTest> tests, bool tail);

/// Gives each figure of a run its verdict, from this run and the stage of its series.
void decide_verdicts(std::span<FigureTest> tests);

}  // namespace rdmabench
