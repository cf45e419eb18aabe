#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenario/scenario.hpp"
#include "store/store.hpp"
#include "workflow/assessed_runs.hpp"

namespace rdmabench::workflow {

/// What counts as a gap between a cell and its twin, the cell that differs from it in one axis.
struct GapLimits {
  /// If it is not given, the ratios in the run's own `expect` rules apply, and elsewhere 10%.
  std::optional<double> threshold_pct;
  std::vector<Scenario> expect;  ///< where their ratios apply, they replace the threshold
};

/// The axis in which twins differ.
struct ComparedAxis {
  std::optional<Axis> axis;           ///< none for the memory of both ends
  std::optional<AxisValue> baseline;  ///< the value to compare against; none for the default one
  bool place = false;                 ///< they differ in NIC, host or GPU instead
};

struct CompareOptions {
  std::string run = "latest";
  /// An earlier run, to compare the same cells with. `by` and `limits.expect` are then unused.
  std::optional<std::string> baseline_run;
  std::optional<ComparedAxis> by;  ///< none compares GPU cells with host cells
  std::vector<std::string> where;  ///< `KEY=VALUE`; only cells that match them all are reported
  GapLimits limits;
};

/// Gives one assessment. Throws InputError.
AssessedRuns compare(Store& store, const CompareOptions& options);

/// Compares cells of one run with their twins. The result points into `run`.
Assessment compare_twins(const Run& run, const std::optional<ComparedAxis>& by,
                         const GapLimits& limits);

}  // namespace rdmabench::workflow
