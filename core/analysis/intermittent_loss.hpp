#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/series.hpp"

/// Finds a loss that comes and goes, so that no bad run is ever confirmed by the next one.
namespace rdmabench {

/// The recent figures fall into a good level and a bad one, and the last is at the bad one.
struct TwoLevels {
  std::vector<double> good;  ///< oldest first
  RunNumber onset = 0;       ///< the first of the bad runs
  std::size_t bad_runs = 0;  ///< since the onset
  std::size_t runs = 0;      ///< the same
  bool accepted = false;     ///< the user has accepted a figure that was as bad
  /// The chance that noise alone gives two levels this far apart. It is 1 unless the bad level
  /// has come 3 times in 8 runs, or 4 times in 22.
  double p = 1;
};

/// `testbed_noise` is the standard deviation of the testbed's median cell.
std::optional<TwoLevels> find_two_levels(std::span<const PastFigure> record, double testbed_noise,
                                         const FigureLimits& limits);

}  // namespace rdmabench
