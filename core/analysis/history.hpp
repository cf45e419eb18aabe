#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/change_points.hpp"
#include "analysis/finding.hpp"
#include "model/history_entry.hpp"

namespace rdmabench {

/// One figure of one cell over a testbed's runs.
struct Trend {
  Cell cell;
  Metric metric = Metric::kBandwidth;
  std::vector<std::uint32_t> runs;  ///< for each value, its index in History::runs
  std::vector<double> values;
  std::vector<ChangePoint> change_points;
  /// Each change of the cell's method, with the index in `values` of the first figure after it.
  std::vector<std::pair<std::size_t, method::Change>> method_changes;
  std::shared_ptr<const Facts> method = nullptr;  ///< of the latest figure

  /// The changes of method at this change point, or so near it that noise may have moved it.
  [[nodiscard]] std::vector<method::Change> method_changes_at(const ChangePoint& point) const;
  /// The change in percent, signed so that worse is negative whatever the metric.
  [[nodiscard]] double gain_pct(const ChangePoint& point) const;
  /// The largest change for the worse, as a negative percentage. If there is none, the largest for
  /// the better, or 0.
  [[nodiscard]] double worst_or_best_change_pct() const;
};

/// All the steps that fall on one run, or all the drifts that begin there.
struct ChangeEvent {
  std::size_t run = 0;    ///< an index in History::runs
  std::size_t until = 0;  ///< the same, of the run at which the drifts end; `run`, for steps
  std::vector<std::pair<const Trend*, const ChangePoint*>> change_points;
  std::vector<FactChange>
      changes;  ///< from the last run before it that had any of these cells, to `until`
  std::vector<method::Change> method_changes;  ///< in any of these cells
  std::vector<std::string> summaries;          ///< a line for each group of cells that changed
};

/// The cells of one run that were accepted with one note.
struct Acceptance {
  std::size_t run = 0;  ///< an index in History::runs
  std::string note;
  std::vector<Cell> cells;
};

/// A testbed's runs, oldest first.
class History {
 public:
  /// `configurations` gives the cell for each configuration id, and must outlive the history.
  explicit History(const std::map<std::int64_t, Cell>& configurations)
      : configurations_(&configurations) {}

  /// Appends a run. `metadata` is the run without its cells.
  void add(Run metadata, const std::vector<Observation>& cells);
  /// Finds each trend's change points, using all cores. Call it after the last `add`.
  void analyse();
  /// Oldest first. They point into the trends.
  [[nodiscard]] std::vector<ChangeEvent> events() const;

  std::vector<Run> runs;  ///< without cells and scenarios
  std::vector<Trend> trends;
  std::vector<Acceptance> acceptances;  ///< oldest first

 private:
  Trend& trend_of(const Observation& cell, bool tail, const std::set<std::int64_t>& in_run);

  const std::map<std::int64_t, Cell>* configurations_;
  /// By the cell's configuration id, and by whether the figure is the p99.
  std::map<std::pair<std::int64_t, bool>, std::size_t> trend_indices_;
};

}  // namespace rdmabench
