#pragma once

#include <span>
#include <vector>

#include "analysis/gate.hpp"
#include "analysis/history.hpp"
#include "cli/command.hpp"
#include "scenario/scenario.hpp"
#include "store/store.hpp"

/// What the commands that judge runs share: the way from the store to the analysis, and on to the
/// user.
namespace rdmabench {

struct JudgedRun {
  Run run;
  std::vector<Judgement> judgements;
  std::optional<Run> previous;  ///< on its testbed, without cells
};

/// A run, and the gate's word on it after all the testbed's runs before it.
JudgedRun judge_run(Store& store, std::int64_t id);

/// Saves the gate's state for each of these runs' testbeds, so that the next `check` replays
/// nothing.
void advance_gates(Store& store, std::span<const Run> runs);

/// A testbed's last runs, up to the one with the id `until` if that is not 0.
History read_history(HistoryReader& reader, const std::map<std::int64_t, Cell>& configurations,
                     const std::string& testbed, std::size_t last, std::int64_t until = 0);

/// For a fleet's verdict, which needs no repetitions: a large fleet's would fill the memory.
Run without_details(Run run);

/// The RUN operands, or the runs with every --tag; with neither, the latest.
std::vector<std::int64_t> chosen_runs(Store& store, const Arguments& arguments);
/// The files given with --expect.
std::vector<Scenario> expected_scenarios(const Arguments& arguments);
/// The value of --last, or no limit.
std::size_t last_option(const Arguments& arguments);

/// Fails before any work is done, if --format is not one of these commands'.
std::string assessment_format(const Arguments& arguments);
ExitStatus print_assessments(std::span<const Assessment> all, const Arguments& arguments);

constexpr Option kExpectOption{
    "expect", "SCENARIO",
    "Apply this file's \"expect\" rules in place of the run's own; may be repeated"};
constexpr Option kTaggedOption{"tag", "KEY=VALUE",
                               "In place of RUN, all the runs with this tag; may be repeated"};
constexpr Option kAllRowsOption{"all", "", "List every row"};
constexpr Option kLastOption{"last", "N", "Look at a testbed's last N runs (default: all)"};

}  // namespace rdmabench
