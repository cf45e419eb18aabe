#include <deque>

#include "analysis/expectations.hpp"
#include "cli/judging.hpp"

namespace rdmabench {
namespace {

ExitStatus check_runs(const Arguments& arguments) {
  assessment_format(arguments);
  const std::vector<Scenario> rules = expected_scenarios(arguments);
  Store store(database_path(arguments), Store::Access::kRead);
  std::deque<JudgedRun> runs;
  std::vector<Assessment> all;
  for (const std::int64_t id : chosen_runs(store, arguments)) {
    const JudgedRun& judged = runs.emplace_back(judge_run(store, id));
    const std::vector<Finding> expected = expectation_findings(judged.run, rules);
    if (!rules.empty() && expected.empty())
      throw InputError("--expect: no rule speaks of any cell of run " + judged.run.name());
    all.push_back(gate_assessment(judged.run, judged.judgements, expected));
  }
  return print_assessments(all, arguments);
}

}  // namespace

Command check_command() {
  return {"check",
          "[RUN...]",
          "Hold a run against its expectations and its testbed's history",
          {kExpectOption, kTaggedOption, kAllRowsOption},
          check_runs};
}

}  // namespace rdmabench
