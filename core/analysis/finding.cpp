#include "analysis/finding.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/enums.hpp"
#include "base/text.hpp"

namespace rdmabench {

std::string name_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::kRegression:
      return "regression";
    case Verdict::kGap:
      return "gap";
    case Verdict::kUnstable:
      return "unstable";
    case Verdict::kMissing:
      return "missing";
    case Verdict::kSuspect:
      return "suspect";
    case Verdict::kInconclusive:
      return "inconclusive";
    case Verdict::kImproved:
      return "improved";
    case Verdict::kNoHistory:
      return "no_history";
    case Verdict::kOk:
      return "ok";
  }
  no_such_enumerator();
}

std::string Since::text() const {
  return fmt::format("{} run {} ({})", gradual ? "gradually since about" : "since", run, started);
}

std::string Since::changes_text() const {
  const char* when = gradual ? "since then" : "at that run";
  if (environment_changes.empty())
    return fmt::format("Nothing in the recorded environment or the tags changed {}.", when);
  return fmt::format("Changed {}: {}.", when, joined(change_lines(environment_changes), "; "));
}

void Finding::set_values(std::optional<double> figure, std::optional<double> against) {
  value = figure;
  baseline = against;
  if (figure && against && *against > 0) change_pct = 100 * (*figure - *against) / *against;
}

std::string Finding::unit() const { return symbol_of(unit_of(metric, subject->cell.kind())); }

double Finding::gain_pct() const {
  return change_pct.value_or(0) * (lower_is_better(metric, subject->cell.kind()) ? -1 : 1);
}

std::size_t Assessment::count(Verdict verdict) const {
  return static_cast<std::size_t>(std::ranges::count(findings, verdict, &Finding::verdict));
}

bool Assessment::fails() const { return std::ranges::any_of(findings, &Finding::fails); }

bool Assessment::judged_any() const {
  return std::ranges::any_of(findings, [](const Finding& finding) {
    return finding.verdict != Verdict::kMissing &&
           (finding.value || finding.verdict == Verdict::kOk);
  });
}

std::vector<std::string> caveats_of(const Assessment& assessment) {
  std::vector<std::string> all = caveats(*assessment.run);
  if (assessment.baseline_run == nullptr) return all;
  for (std::string& caveat : caveats(*assessment.baseline_run)) {
    if (std::ranges::count(all, caveat) == 0) all.push_back(std::move(caveat));
  }
  return all;
}

std::string did_not_run_text(std::string_view who, const CellResult& result) {
  return fmt::format("{} {}: {}", who, result.status == Status::kFailed ? "failed" : "is skipped",
                     result.fault.text);
}

}  // namespace rdmabench
