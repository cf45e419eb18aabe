#pragma once

#include <vector>

#include "scenario/scenario.hpp"
#include "workflow/assessed_runs.hpp"
#include "workflow/selection.hpp"

namespace rdmabench::workflow {

struct CheckOptions {
  RunSelection runs;
  std::vector<Scenario> expect;  ///< their `expect` rules replace each run's own
};

/// Checks each run against its `expect` rules and against the earlier runs of its testbed, giving
/// one assessment for each. Throws InputError.
AssessedRuns check(Store& store, const CheckOptions& options);

}  // namespace rdmabench::workflow
