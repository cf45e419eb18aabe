#pragma once

#include <vector>

#include "analysis/sweep_grid.hpp"

namespace rdmabench {

/// How far apart noise alone can put the figures of two cells of a sweep. Differences are those of
/// the figures' logarithms, so 0.05 is about 5%.
class SweepNoise {
 public:
  SweepNoise(const SweepGrid& grid, Metric metric);

  /// The standard error of the difference between two cells.
  [[nodiscard]] double between(const GridCell& a, const GridCell& b) const;
  /// The difference that noise exceeds anywhere in the grid in at most one sweep of a hundred.
  [[nodiscard]] double limit_between(const GridCell& a, const GridCell& b) const {
    return critical_t_ * between(a, b);
  }

 private:
  const GridCell* first_cell_;
  std::vector<double> errors_;  ///< the standard error of each cell
  double critical_t_ = 0;
};

}  // namespace rdmabench
