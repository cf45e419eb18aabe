#pragma once

#include <map>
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
  std::vector<std::uint32_t> runs;  ///< places in History::runs
  std::vector<double> values;
  std::vector<ChangePoint> change_points;

  /// Of the shift for the worse that is largest, or else the largest; 0 with none. Worse is below
  /// 0.
  [[nodiscard]] double most_notable_gain_pct() const;
};

struct FactChange {
  std::string name;  ///< `client firmware`, `tag commit`
  std::string before;
  std::string after;
};

/// What differs in both ends' environments and in the tags.
std::vector<FactChange> environment_changes(const Run& before, const Run& after);

/// The shifts that begin with one run.
struct ChangeEvent {
  std::size_t run = 0;
  std::vector<std::pair<const Trend*, const ChangePoint*>> change_points;
  std::vector<FactChange> changes;  ///< since the run before, of those that have these cells
  std::vector<std::string> summaries;
};

/// A testbed's runs, oldest first.
class History {
 public:
  /// `configurations` must outlive it.
  explicit History(const std::map<std::int64_t, Cell>& configurations)
      : configurations_(&configurations) {}

  void add(Run heading, const std::vector<Observation>& cells);
  /// Finds the trends' shifts, on all cores.
  void analyse();
  /// Oldest first. They point into the trends.
  [[nodiscard]] std::vector<ChangeEvent> events() const;

  std::vector<Run> runs;  ///< without cells and scenarios
  std::vector<Trend> trends;

 private:
  const std::map<std::int64_t, Cell>* configurations_;
  /// By the cell's configuration id, and by whether the figure is the p99.
  std::map<std::pair<std::int64_t, bool>, std::size_t> trend_indices_;
};

}  // namespace rdmabench
