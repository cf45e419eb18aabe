#include "workflow/accept.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "analysis/expectations.hpp"
#include "base/text.hpp"
#include "scenario/plan.hpp"
#include "workflow/check.hpp"
#include "workflow/history.hpp"
#include "workflow/judge.hpp"

namespace rdmabench::workflow {
namespace {

bool differs_from_baseline(const Judgement& judgement) {
  constexpr double kSignificanceLevel = 0.05;
  switch (judgement.verdict) {
    case Verdict::kOk:
      return false;
    case Verdict::kNoHistory:  // too few runs for a verdict, but the test may still have a result
      return judgement.value && judgement.p.value_or(1) <= kSignificanceLevel;
    case Verdict::kRegression:
    case Verdict::kGap:
    case Verdict::kUnstable:
    case Verdict::kMissing:
    case Verdict::kSuspect:
    case Verdict::kInconclusive:
    case Verdict::kImproved:
      break;
  }
  return true;
}

std::int64_t run_to_accept(Store& store, const AcceptOptions& options) {
  const std::string name = options.run.value_or("latest");
  if (!options.testbed) return store.runs().find(name);
  std::vector<HistoryEntry> entries;
  {
    HistoryReader reader = store.history_reader();
    require_testbed(reader, *options.testbed);
    entries = reader.runs_of(*options.testbed);
    if (same_name(name, "latest")) return up_to_latest(entries).back().run;
    // Testbeds often label their runs alike.
    for (const HistoryEntry& entry : std::views::reverse(entries)) {
      if (reader.load_metadata(entry.run).label == name) return entry.run;
    }
  }
  const std::int64_t id = store.runs().find(name);
  if (std::ranges::count(entries, id, &HistoryEntry::run) == 0)
    throw InputError(fmt::format("run {} is not on the testbed \"{}\"", name, *options.testbed));
  return id;
}

/// The newest run of this run's testbed at which anything was accepted, or else this run.
std::int64_t last_accepted_run(Store& store, std::int64_t id) {
  HistoryReader reader = store.history_reader();
  const std::vector<HistoryEntry> entries = reader.runs_of(reader.load_metadata(id).testbed);
  for (const HistoryEntry& entry : std::views::reverse(entries)) {
    if (std::ranges::any_of(reader.observations(entry.run, false),
                            [](const Observation& cell) { return !cell.accepted.empty(); }))
      return entry.run;
  }
  return id;
}

std::string name_with_testbed(const Run& run) {
  return fmt::format("run {}{}", run.name(), run.testbed.empty() ? "" : " on " + run.testbed);
}

[[noreturn]] void refuse_empty_accept(Store& store, const Run& run, const AcceptResult& result) {
  std::string message =
      fmt::format("nothing was accepted: the {} of {} {} in line with the baseline",
                  counted(result.unchanged_cells, "cell"), name_with_testbed(run),
                  result.unchanged_cells == 1 ? "is" : "are");
  if (result.expect_rules_fail)
    message += R"(. Its "expect" rules fail, but only editing the scenario changes those)";
  if (const std::vector<Run> failing = failing_testbeds(store, run.id); !failing.empty()) {
    message += fmt::format(". If you mean {}, which fails, add --testbed {}",
                           name_with_testbed(failing[0]), shell_quoted(failing[0].testbed));
  }
  throw InputError(message);
}

}  // namespace

AcceptResult accept_run(Store& store, const AcceptOptions& options) {
  JudgedRun judged = judge_run(store, run_to_accept(store, options));

  // A cell that agrees with its baseline keeps it: a long baseline detects smaller changes.
  std::vector<CellResult> cells = judged.run.cells;
  for (CellResult& cell : cells) {
    if (!cell.accepted.empty()) cell.accepted = options.note;
  }
  for (const Judgement& judgement : judged.judgements) {
    if (differs_from_baseline(judgement)) cells[judgement.position].accepted = options.note;
  }
  for (const std::string& selector : options.where) filter_cells(selector, cells);

  AcceptResult result;
  result.unchanged_cells =
      std::erase_if(cells, [](const CellResult& cell) { return cell.accepted.empty(); });
  result.accepted_cells = cells.size();
  result.expect_rules_fail =
      std::ranges::any_of(expectation_findings(judged.run, {}),
                          [](const Finding& finding) { return finding.fails && finding.value; });
  if (cells.empty()) refuse_empty_accept(store, judged.run, result);
  store.editor().accept(judged.run.id, cells);
  update_gate_cache(store, {&judged.run, 1});
  result.run = std::move(judged.run);
  return result;
}

AcceptResult undo_accept(Store& store, const AcceptOptions& options) {
  const std::int64_t id = run_to_accept(store, options);
  AcceptResult result{store.load(options.run ? id : last_accepted_run(store, id))};
  std::vector<CellResult> cells = result.run.cells;
  for (const std::string& selector : options.where) filter_cells(selector, cells);
  std::erase_if(cells, [](const CellResult& cell) { return cell.accepted.empty(); });
  if (cells.empty()) {
    throw InputError(
        fmt::format("nothing was undone: no such cell is accepted at {}; `rdmabench history` lists "
                    "those that are",
                    name_with_testbed(result.run)));
  }
  for (CellResult& cell : cells) cell.accepted.clear();
  store.editor().accept(result.run.id, cells);
  update_gate_cache(store, {&result.run, 1});
  result.accepted_cells = cells.size();
  return result;
}

}  // namespace rdmabench::workflow
