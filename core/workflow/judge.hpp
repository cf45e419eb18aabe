#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/gate.hpp"
#include "store/store.hpp"

/// Runs the regression gate over stored runs. A run's verdicts depend on all the earlier runs of
/// its testbed, so the gate's state is cached in the database.
namespace rdmabench::workflow {

struct JudgedRun {
  Run run;
  std::vector<Judgement> judgements;
  std::optional<Run> previous;  ///< the testbed's run before it, without cells
};

/// Loads a run and judges it against the earlier runs of its testbed.
JudgedRun judge_run(Store& store, std::int64_t id);

/// Call after storing or changing these runs. Brings the cached state of their testbeds up to date,
/// so that the next `check` need not read the whole history.
void update_gate_cache(Store& store, std::span<const Run> runs);

}  // namespace rdmabench::workflow
