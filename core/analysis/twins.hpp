#pragma once

#include <cmath>
#include <map>
#include <tuple>
#include <vector>

#include "analysis/finding.hpp"
#include "scenario/matrix.hpp"

namespace rdmabench {

/// Finds, among a run's cells, the one that a cell should be held against.
class TwinFinder {
 public:
  explicit TwinFinder(const Run& run);

  /// The cell that differs from `subject` only by `changes` and the defaults that follow from it.
  /// Failing that, one that may be it: an imported cell can lack a setting, or one end's memory. Or
  /// null.
  [[nodiscard]] const CellResult* find(const CellResult& subject,
                                       const Matrix::AxisValues& changes) const;

 private:
  using SimilarityKey = std::tuple<AxisValue, AxisValue, AxisValue>;

  std::map<Cell, const CellResult*> exact_;
  std::map<SimilarityKey, std::vector<const CellResult*>> similar_;
};

/// The ratios to its twin that a figure may have. 0 and infinity set no limit.
struct RatioLimits {
  double min = 0;
  double max = INFINITY;
};

/// Holds a figure against its twin's. `paired` says that their repetitions were made in the same
/// rounds. Beyond the limits is `verdict_if_beyond`, unless the interval leaves room for no
/// difference at all; within them is ok, unless the interval reaches beyond.
Finding compare_with_twin(const CellResult& subject, const CellResult* twin, Metric metric,
                          const RatioLimits& limits, bool paired, Verdict verdict_if_beyond);

}  // namespace rdmabench
