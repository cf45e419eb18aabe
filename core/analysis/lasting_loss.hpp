#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/series.hpp"

/// Finds a loss that no single run shows: a slow drift, a small step, or a step that came before
/// there was a baseline.
namespace rdmabench {

/// What all the cells of a run show about the noise between runs.
struct TestbedNoise {
  double deviation = 0;  ///< of the median cell
  double correlation = 0;
};

/// A level that holds until `onset`, and then either steps or drifts in a straight line.
struct LastingLoss {
  RunNumber onset = 0;
  std::size_t runs_before = 0;  ///< that were fitted
  bool gradual = false;
  double level_before = 0;
  double loss = 0;   ///< of level, by the last figure
  double noise = 0;  ///< the figures' standard deviation about the fit
  double p = 1;      ///< one-sided, with no allowance for having tried every onset
  /// The last figures as they would have been without the loss.
  std::vector<double> baseline;
};

/// Fits the recent figures, and all of them, and gives the more significant loss. Figures of a loss
/// that is over are left out. Empty if no loss reaches `limits.min_change`.
std::optional<LastingLoss> find_lasting_loss(std::span<const PastFigure> record,
                                             const TestbedNoise& testbed,
                                             const FigureLimits& limits);

}  // namespace rdmabench
