#pragma once

#include <span>
#include <vector>

#include "analysis/change_points.hpp"

/// Least-squares fits of levels, with steps and straight drifts between them, to logarithms. Only
/// `at` and `until` of a change point are used.
namespace rdmabench {

struct LevelFit {
  std::vector<double> levels;  ///< one more than there are change points
  std::vector<double> residuals;
  double squares = 0;  ///< the sum of the residuals' squares
};

/// The change points must be in order, and must not overlap.
LevelFit fit_levels(std::span<const double> logs, std::span<const ChangePoint> points);

/// The one drift that best fits the values from `begin` up to `end`, starting the search at
/// `guess`. It lasts until `end` unless stopping earlier saves more than `slack` of the sum of
/// squares.
ChangePoint fit_drift(std::span<const double> logs, std::size_t begin, std::size_t end,
                      ChangePoint guess, double slack);

}  // namespace rdmabench
