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
  Gate gate;                    ///< as the run has left it
  std::optional<Run> previous;  ///< the testbed's run before it, without cells
};

/// By the gate, or by the run's own `expect` rules.
bool fails_check(const JudgedRun& judged);

/// Without the runs that are dated in the future, unless there are no others.
std::span<const HistoryEntry> up_to_latest(std::span<const HistoryEntry> entries);

/// What a testbed's verdicts follow from.
struct GateInput {
  std::string testbed;
  std::optional<GateOrigin> origin;
  std::vector<HistoryEntry> entries;  ///< the runs after the origin, oldest first
};

GateInput read_gate_input(HistoryReader& reader, const std::string& testbed);
/// The gate after the first `count` entries.
Gate replay_gate(HistoryReader& reader, const GateInput& input, std::size_t count);
/// Loads the entry's run, and judges it with the gate that the entries before it have left.
JudgedRun judge_entry(HistoryReader& reader, const GateInput& input, std::size_t index, Gate gate);

/// Loads a run and judges it against the earlier runs of its testbed.
JudgedRun judge_run(Store& store, std::int64_t id);

/// Call after storing or changing these runs. Brings the cached state of their testbeds up to date,
/// so that the next `check` need not read the whole history.
void update_gate_cache(Store& store, std::span<const Run> runs);

}  // namespace rdmabench::workflow
