#include "workflow/accept.hpp"

#include <algorithm>

#include "analysis/expectations.hpp"
#include "scenario/plan.hpp"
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
    case Verdict::kMissing:
    case Verdict::kSuspect:
    case Verdict::kInconclusive:
    case Verdict::kImproved:
      break;
  }
  return true;
}

}  // namespace

AcceptResult accept_run(Store& store, const AcceptOptions& options) {
  JudgedRun judged = judge_run(store, store.runs().find(options.run));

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
  store.editor().accept(judged.run.id, cells);
  update_gate_cache(store, {&judged.run, 1});
  result.expect_rules_fail =
      std::ranges::any_of(expectation_findings(judged.run, {}),
                          [](const Finding& finding) { return finding.fails && finding.value; });
  result.run = std::move(judged.run);
  return result;
}

}  // namespace rdmabench::workflow
