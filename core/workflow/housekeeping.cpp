#include "workflow/housekeeping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "model/future_date.hpp"
#include "workflow/judge.hpp"

namespace rdmabench::workflow {
namespace {

/// What is wrong on a testbed after its latest run.
struct OpenFailures {
  bool check_fails = false;
  bool suspect = false;
  std::set<Cell> regressed;  ///< also cells that the latest run did not have
};

OpenFailures open_failures(HistoryReader& reader, const GateInput& input) {
  if (input.entries.empty()) return {};
  const std::size_t latest = up_to_latest(input.entries).size() - 1;
  const JudgedRun judged = judge_entry(reader, input, latest, replay_gate(reader, input, latest));
  return {fails_check(judged),
          std::ranges::count(judged.judgements, Verdict::kSuspect, &Judgement::verdict) > 0,
          judged.gate.regressed_cells()};
}

/// What would no longer fail without these runs, or an empty string.
std::string failure_ended_by_deleting(HistoryReader& reader, const std::string& testbed,
                                      const std::set<std::int64_t>& ids) {
  GateInput input = read_gate_input(reader, testbed);
  const OpenFailures before = open_failures(reader, input);
  if (!before.check_fails && before.regressed.empty()) return "";
  std::erase_if(input.entries, [&](const HistoryEntry& entry) { return ids.contains(entry.run); });
  const OpenFailures after = open_failures(reader, input);
  const std::string where = testbed.empty() ? "" : " on " + testbed;
  for (const Cell& cell : before.regressed) {
    if (!after.regressed.contains(cell)) return "the regression of " + describe(cell) + where;
  }
  return before.check_fails && !after.check_fails ? "the failure of the check" + where : "";
}

using RunsByTestbed = std::map<std::string, std::vector<HistoryEntry>>;

/// For each pair of a fleet sweep, whether it is old. A sweep goes or stays as a whole, since its
/// verdict needs all its pairs.
std::map<std::int64_t, bool> old_fleet_pairs(HistoryReader& reader, const RunsByTestbed& testbeds,
                                             const PruneOptions& options) {
  struct Sweep {
    std::pair<std::string, std::int64_t> last;  ///< its newest pair's start and id
    std::vector<std::int64_t> pairs;
    std::set<std::string_view> testbeds;
  };
  const std::map<std::int64_t, std::string> tags = reader.fleet_tags();
  std::map<std::string, Sweep> by_id;
  for (const auto& [testbed, entries] : testbeds) {
    for (const HistoryEntry& entry : entries) {
      const auto tag = tags.find(entry.run);
      if (tag == tags.end()) continue;
      Sweep& sweep = by_id[tag->second];
      sweep.last = std::max(sweep.last, {entry.started, entry.run});
      sweep.pairs.push_back(entry.run);
      sweep.testbeds.insert(testbed);
    }
  }
  std::map<std::pair<std::string, std::int64_t>, const Sweep*, std::greater<>> newest_first;
  for (const auto& [id, sweep] : by_id) {
    // A sweep measures each testbed once. Anything else is a user's own tag of the same name.
    if (sweep.pairs.size() == sweep.testbeds.size()) newest_first[sweep.last] = &sweep;
  }
  std::map<std::int64_t, bool> old;
  std::size_t newer = 0;
  for (const auto& [last, sweep] : newest_first) {
    const bool is_old =
        newer++ >= options.keep.value_or(0) && (!options.before || last.first < *options.before);
    for (const std::int64_t id : sweep->pairs) old[id] = is_old;
  }
  return old;
}

/// How many of a testbed's first runs are old. The gate can stand in for no others.
std::size_t count_old_runs(const std::vector<HistoryEntry>& entries,
                           const std::map<std::int64_t, bool>& old_pairs,
                           const PruneOptions& options) {
  const auto is_old = [&](std::size_t at) {
    if (const auto pair = old_pairs.find(entries[at].run); pair != old_pairs.end())
      return pair->second;
    return entries.size() - at > options.keep.value_or(0) &&
           (!options.before || entries[at].started < *options.before);
  };
  std::size_t count = 0;
  while (count < entries.size() && is_old(count)) ++count;
  return count;
}

}  // namespace

RemovalPlan plan_delete(Store& store, const std::vector<std::string>& names, bool force) {
  const std::vector<std::int64_t> found = store.runs().find_all(names);
  const std::set<std::int64_t> ids(found.begin(), found.end());
  HistoryReader reader = store.history_reader();
  std::set<std::string> testbeds;
  for (const std::int64_t id : ids) testbeds.insert(reader.load_metadata(id).testbed);

  RemovalPlan plan;
  for (const std::string& testbed : testbeds) {
    std::ranges::copy_if(reader.runs_of(testbed), std::back_inserter(plan.runs),
                         [&](const HistoryEntry& entry) { return ids.contains(entry.run); });
    const std::string failure = failure_ended_by_deleting(reader, testbed, ids);
    if (failure.empty()) continue;
    if (!force) {
      throw InputError(fmt::format(
          "nothing was deleted, because that would hide {}. `rdmabench prune` removes old runs and "
          "keeps what the gate needs, and `rdmabench accept` ends a regression. If these runs "
          "themselves are wrong, add --force",
          failure));
    }
    plan.notes.push_back(fmt::format("This hides {}.", failure));
  }
  return plan;
}

RemovalPlan plan_prune(Store& store, const PruneOptions& options) {
  HistoryReader reader = store.history_reader();
  RemovalPlan plan;
  RunsByTestbed testbeds;
  std::size_t future_runs = 0;
  for (const std::string& testbed : reader.testbeds()) {
    future_runs +=
        std::erase_if(testbeds[testbed] = reader.runs_of(testbed),
                      [](const HistoryEntry& run) { return is_future_dated(run.started); });
  }
  if (future_runs > 0) {
    plan.notes.push_back(
        fmt::format("Kept: {} dated in the future, which `rdmabench delete` removes.",
                    counted(future_runs, "run")));
  }
  const std::map<std::int64_t, bool> old_pairs = old_fleet_pairs(reader, testbeds, options);
  for (const auto& [testbed, entries] : testbeds) {
    std::size_t count = count_old_runs(entries, old_pairs, options);
    if (count == 0) continue;
    const GateInput input = read_gate_input(reader, testbed);
    if (count == entries.size()) {
      if (const OpenFailures open = open_failures(reader, input);
          open.check_fails || open.suspect || !open.regressed.empty()) {
        const Run kept = reader.load_metadata(entries[--count].run);
        plan.notes.push_back(
            fmt::format("Kept: run {}{}, because a loss or a failure is open there.", kept.name(),
                        testbed.empty() ? "" : " on " + testbed));
      }
    }
    std::ranges::copy(std::span(entries).first(count), std::back_inserter(plan.runs));
    if (count == 0) continue;
    const auto last = std::ranges::find(input.entries, entries[count - 1].run, &HistoryEntry::run);
    if (last == input.entries.end()) continue;  // they are all from before the present origin
    const auto seen = static_cast<std::size_t>(last - input.entries.begin()) + 1;
    plan.origins[testbed] = {*last, replay_gate(reader, input, seen).serialise()};
  }
  return plan;
}

std::string carry_out(Store& store, const RemovalPlan& plan) {
  if (!plan.runs.empty()) store.editor().remove(plan.runs, plan.origins);
  try {
    store.editor().give_space_back();
    return "";
  } catch (const CannotRun& error) {
    return error.what();
  }
}

}  // namespace rdmabench::workflow
