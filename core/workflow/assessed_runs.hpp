#pragma once

#include <memory>
#include <vector>

#include "analysis/finding.hpp"

namespace rdmabench::workflow {

/// The findings of `check` or `compare`, together with the runs that they point into.
struct AssessedRuns {
  std::vector<Assessment> assessments;
  std::vector<std::unique_ptr<const Run>> runs;

  /// Takes a run over. Its address stays the same when this object is moved.
  const Run& keep(Run run) { return *runs.emplace_back(std::make_unique<Run>(std::move(run))); }
};

}  // namespace rdmabench::workflow
