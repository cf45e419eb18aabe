#pragma once

#include <string>
#include <vector>

#include "model/result.hpp"
#include "scenario/scenario.hpp"

namespace rdmabench {

/// What the command line changes, as typed.
struct PlanOptions {
  std::vector<std::string> set;    ///< replaces an axis or a key of `run`
  std::vector<std::string> where;  ///< keeps the cells that match all of these
};

/// A run that has not started: its scenarios, and its cells, each pending or already skipped.
/// A cell that several scenarios name is planned once, by the first. Throws InputError.
Run plan_run(const std::vector<Scenario>& scenarios, const PlanOptions& options);

/// Keeps the cells that match a `--where`. Throws InputError if none does.
void filter_cells(const std::string& argument, std::vector<CellResult>& results);

/// The warm-ups and windows of the repetitions still to do. Windows of `iterations` count as zero.
Nanoseconds estimated_duration(const Run& run);

}  // namespace rdmabench
