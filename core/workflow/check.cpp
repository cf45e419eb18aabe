#include "workflow/check.hpp"

#include "analysis/expectations.hpp"
#include "workflow/judge.hpp"

namespace rdmabench::workflow {

AssessedRuns check(Store& store, const CheckOptions& options) {
  AssessedRuns result;
  for (const std::int64_t id : select_runs(store, options.runs)) {
    JudgedRun judged = judge_run(store, id);
    const Run& run = result.keep(std::move(judged.run));
    const std::vector<Finding> from_rules = expectation_findings(run, options.expect);
    if (!options.expect.empty() && from_rules.empty())
      throw InputError("--expect: no rule applies to any cell of run " + run.name());
    result.assessments.push_back(gate_assessment(run, judged.judgements, from_rules));
  }
  return result;
}

}  // namespace rdmabench::workflow
