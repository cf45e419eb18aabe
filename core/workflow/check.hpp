#pragma once

#include <vector>

#include "scenario/scenario.hpp"
#include "workflow/assessed_runs.hpp"
#include "workflow/selection.hpp"

namespace rdmabench::workflow {

struct CheckOptions {
  RunSelection runs;
  bool all_testbeds = false;     ///< each testbed's newest run, failures first, in place of `runs`
  std::vector<Scenario> expect;  ///< their `expect` rules replace each run's own
};

/// Checks each run against its `expect` rules and against the earlier runs of its testbed, giving
/// one assessment for each. A check of the latest run notes the other testbeds that are failing.
/// Throws InputError.
AssessedRuns check(Store& store, const CheckOptions& options);

/// The newest run of each testbed that fails its check, without its cells, apart from `except`.
std::vector<Run> failing_testbeds(Store& store, std::int64_t except);

}  // namespace rdmabench::workflow
