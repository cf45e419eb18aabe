#pragma once

#include <cmath>
#include <map>
#include <tuple>
#include <vector>

#include "analysis/finding.hpp"
#include "model/place.hpp"
#include "scenario/matrix.hpp"

namespace rdmabench {

/// Their defaults depend on other axes, so twins may differ in them.
inline constexpr std::array kDerivedAxes{Axis::kTxDepth, Axis::kCqMod, Axis::kInline,
                                         Axis::kImmediate, Axis::kRelaxedOrdering};

/// Finds a cell's twin among a run's cells: the one that differs from it only in what is being
/// compared.
class TwinFinder {
 public:
  explicit TwinFinder(const Run& run);

  /// The cell that is `subject` with `changes` applied, along with the defaults that follow from
  /// them. If there is none, the closest cell that could be it, since an imported cell can lack a
  /// setting or one end's memory. Null if no cell could.
  ///
  /// A twin has the subject's NIC, hosts and GPU, unless all candidates are from one other place.
  [[nodiscard]] const CellResult* find(const CellResult& subject,
                                       const Matrix::AxisValues& changes) const;

 private:
  /// Verb, kind and size, then any labels of NICs and hosts.
  using SimilarityKey = std::tuple<AxisValue, AxisValue, AxisValue, Place>;

  std::map<Cell, const CellResult*> exact_;
  std::map<SimilarityKey, std::vector<const CellResult*>> similar_;
};

/// The allowed range of a figure divided by its twin's. 0 and infinity set no limit.
struct RatioLimits {
  double min = 0;
  double max = INFINITY;
};

/// The limits that let a figure be worse than its twin's by this much.
RatioLimits limits_of_loss(Metric metric, Kind kind, double threshold_pct);

/// Compares a figure with its twin's. `paired` means that the two cells' repetitions ran in the
/// same rounds.
///
/// A ratio within the limits is ok, and one beyond them gets `verdict_if_beyond`. It is
/// inconclusive instead if it is within the limits and its 95% interval is not, or if it is beyond
/// them and its interval includes 1.
Finding compare_with_twin(const CellResult& subject, const CellResult* twin, Metric metric,
                          const RatioLimits& limits, bool paired, Verdict verdict_if_beyond);

}  // namespace rdmabench
