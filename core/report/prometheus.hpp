#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/finding.hpp"

namespace rdmabench {

/// Checked runs in Prometheus's text format. docs/monitoring.md lists the metrics. No label names a
/// run, so that a series goes on from night to night.
class PrometheusGauges {
 public:
  /// Adds what `check` found in a run, and the figures and verdicts of its `wanted` cells. Give at
  /// most one run of each testbed.
  void add(const Assessment& check, const std::function<bool(const CellResult&)>& wanted);
  [[nodiscard]] std::string text() const;

 private:
  struct Family {
    std::string help;
    std::map<std::string, double> values;  ///< by labels, so that no series is there twice
  };

  void set(const std::string& name, std::string_view help, const std::string& labels, double value);
  void add_run(const Assessment& check, const std::string& labels);
  void add_figures(const CellResult& result, const std::string& labels);
  void add_verdict(const std::vector<const Finding*>& on_one_figure, const std::string& labels);

  std::map<std::string, Family> families_;  ///< by name, without the prefix
};

}  // namespace rdmabench
