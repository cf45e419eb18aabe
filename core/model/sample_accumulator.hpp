#pragma once

#include <array>
#include <optional>
#include <vector>

#include "model/result.hpp"

namespace rdmabench {

/// Folds repetitions into a cell's figures, one at a time.
class SampleAccumulator {
 public:
  void add(const Sample& sample);

  /// Percentiles come from all the histograms together. The typical figures are the median of the
  /// logarithms, which one bad repetition cannot move.
  void write_to(CellResult& result) const;
  /// The least and the greatest value so far.
  [[nodiscard]] std::pair<double, double> range(Metric metric) const {
    const Totals& totals = totals_[static_cast<std::size_t>(metric)];
    return {totals.min, totals.max};
  }

 private:
  struct Totals {
    double sum = 0;
    double min = 0;
    double max = 0;
    std::size_t count = 0;
    std::vector<double> values;  ///< only of the metrics that a cell is judged by
  };

  [[nodiscard]] const std::vector<double>& values(Metric metric) const {
    return totals_[static_cast<std::size_t>(metric)].values;
  }

  std::array<Totals, kMetricCount> totals_;
  std::optional<Histogram> histogram_;
};

}  // namespace rdmabench
