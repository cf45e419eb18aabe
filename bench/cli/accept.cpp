#include <fmt/format.h>

#include <algorithm>

#include "analysis/expectations.hpp"
#include "base/text.hpp"
#include "cli/judging.hpp"
#include "report/tables.hpp"
#include "scenario/plan.hpp"

namespace rdmabench {
namespace {

bool departs_from_baseline(const Judgement& judgement) {
  constexpr double kUnlikely = 0.05;
  if (judgement.verdict != Verdict::kNoHistory) return judgement.verdict != Verdict::kOk;
  return judgement.value && judgement.p.value_or(1) <= kUnlikely;
}

ExitStatus accept_run(const Arguments& arguments) {
  const std::string note(trimmed(to_utf8(arguments.text("note", "no note"))));
  if (note.empty()) throw InputError("--note: say why the new figures are right");
  Store store(database_path(arguments), Store::Access::kRead);
  const JudgedRun judged = judge_run(store, store.find(run_operand(arguments)));

  // A cell that agrees with its baseline keeps it, and with it the power of its test.
  std::vector<bool> departs(judged.run.cells.size());
  for (const Judgement& judgement : judged.judgements)
    departs[judgement.position] = departs[judgement.position] || departs_from_baseline(judgement);
  std::vector<CellResult> chosen = judged.run.cells;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    if (departs[i] || !chosen[i].accepted.empty()) chosen[i].accepted = note;
  }
  for (const std::string& selector : arguments.all("where")) filter_cells(selector, chosen);
  const std::size_t kept =
      std::erase_if(chosen, [](const CellResult& result) { return result.accepted.empty(); });
  store.accept(judged.run.id, chosen);
  advance_gates(store, {&judged.run, 1});

  print_result(
      fmt::format("{}: a new baseline starts for {}{}.\n", run_heading(judged.run),
                  counted(chosen.size(), "cell"),
                  kept == 0 ? "" : fmt::format("; it stays for the {} in line with it", kept)));
  if (std::ranges::any_of(expectation_findings(judged.run, {}),
                          [](const Finding& finding) { return finding.fails && finding.value; }))
    print_note("Some \"expect\" rules still fail; those are changed in the scenario.");
  return ExitStatus::kOk;
}

}  // namespace

Command accept_command() {
  return {"accept",
          "[RUN]",
          "Take a run's figures for the new baseline",
          {{"note", "TEXT", "Why they are right", 'm'}, kWhereOption},
          accept_run};
}

}  // namespace rdmabench
