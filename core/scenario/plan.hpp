#pragma once

#include <string>
#include <vector>

#include "model/result.hpp"
#include "scenario/scenario.hpp"

namespace rdmabench {

/// The arguments of --set and --where, as they were typed.
struct PlanOptions {
  std::vector<std::string> set;    ///< replaces an axis or a key of `run`
  std::vector<std::string> where;  ///< keeps the cells that match all of these
};

/// A run that has not started: its scenarios, and its cells, each pending or already skipped.
/// A cell that several scenarios name is planned once, by the first. Throws InputError.
Run plan_run(const std::vector<Scenario>& scenarios, const PlanOptions& options);

/// Keeps the cells that match a `--where`. Throws InputError if none does.
void filter_cells(const std::string& argument, std::vector<CellResult>& results);

/// The total warm-up and measuring time of the repetitions that are left. A repetition that is
/// limited by `iterations` counts only its warm-up.
Nanoseconds estimated_duration(const Run& run);

}  // namespace rdmabench
