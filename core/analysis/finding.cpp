#include "analysis/finding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "scenario/scenario.hpp"

namespace rdmabench {
namespace {

const Finding* worst_of(const Assessment& assessment, std::initializer_list<Verdict> verdicts) {
  const Finding* worst = nullptr;
  for (const Finding& finding : assessment.findings) {
    if (std::ranges::count(verdicts, finding.verdict) != 0 &&
        (worst == nullptr || finding.gain_pct() < worst->gain_pct()))
      worst = &finding;
  }
  return worst;
}

std::string at_worst(const Finding* worst) {
  if (worst == nullptr || !worst->change_pct) return "";
  return fmt::format(", by {:.1f}% at worst ({})", std::abs(worst->gain_pct()),
                     describe(worst->subject->cell));
}

std::string gate_sentence(const Assessment& gate) {
  const auto part = [&](std::vector<std::string>& parts, Verdict verdict, std::string_view noun) {
    if (gate.count(verdict) > 0) parts.push_back(counted(gate.count(verdict), noun));
  };
  std::vector<std::string> failures;
  part(failures, Verdict::kRegression, "regression");
  part(failures, Verdict::kGap, "gap");
  if (!failures.empty())
    failures.back() += at_worst(worst_of(gate, {Verdict::kRegression, Verdict::kGap}));
  part(failures, Verdict::kMissing, "missing result");
  if (!failures.empty()) return "Failed: " + joined(failures, "; ") + ".";
  if (!gate.judged_any()) return "Found nothing to judge: no cell of this run has a figure.";

  std::vector<std::string> parts;
  if (const std::size_t count = gate.count(Verdict::kSuspect); count > 0) {
    parts.push_back(fmt::format("{} for the next run to confirm{}",
                                counted(count, "suspect figure"),
                                at_worst(worst_of(gate, {Verdict::kSuspect}))));
  }
  part(parts, Verdict::kInconclusive, "inconclusive figure");
  const bool warned = !parts.empty();
  if (const std::size_t count = gate.count(Verdict::kOk); count > 0)
    parts.push_back(counted(count, "figure") + " as expected");
  part(parts, Verdict::kImproved, "improved figure");
  if (const std::size_t count = gate.count(Verdict::kNoHistory); count > 0)
    parts.push_back(counted(count, "figure") + " with too little history to judge");
  return (warned ? "Passed with a warning: " : "Passed: ") + joined(parts, "; ") + ".";
}

std::string comparison_sentence(const Assessment& all) {
  const bool memory = all.kind == Assessment::Kind::kMemory;
  const std::string noun = memory ? all.subject_name + " cell" : "cell";
  if (all.findings.empty()) {
    return memory
               ? fmt::format("No cell of this run uses {} memory, so there is nothing to compare.",
                             all.subject_name)
               : "There is nothing to compare.";
  }
  const std::size_t missing = all.count(Verdict::kMissing);
  const std::size_t pairs = all.findings.size() - missing;
  if (pairs == 0)
    return fmt::format("Nothing could be compared: {} without a figure or a twin.",
                       counted(missing, noun));
  const std::size_t doubtful = all.count(Verdict::kInconclusive);
  std::string rest;
  if (doubtful > 0)
    rest += fmt::format(" In {}, the repetitions vary too much to tell.",
                        counted(doubtful, "other pair"));
  if (missing > 0)
    rest += fmt::format(" {} could not be compared.", counted(missing, "other " + noun));
  if (doubtful == pairs)
    return "Inconclusive: the repetitions vary too much to tell; run more of them, or longer ones.";

  const std::string subject = memory ? all.subject_name + " memory" : all.subject_name;
  const std::string baseline = memory ? all.baseline_name + " memory" : all.baseline_name;
  const bool ruled = std::ranges::any_of(
      all.findings, [](const Finding& finding) { return !finding.rule.empty(); });
  const std::string margin = ruled ? "allowed" : fmt::format("{:g}%", all.threshold_pct);
  const std::size_t behind = all.count(Verdict::kGap) + all.count(Verdict::kRegression);
  if (behind == 0) {
    return fmt::format(
        "No gap: {} is no more than {} behind {} in {}.{}", subject, margin, baseline,
        pairs - doubtful == 1
            ? "the one pair"
            : fmt::format("{}{} pairs", doubtful == 0 ? "all " : "", pairs - doubtful),
        rest);
  }
  const Finding* worst = worst_of(all, {Verdict::kGap, Verdict::kRegression});
  std::string sentence =
      pairs == 1
          ? fmt::format("{} is {:.1f}% behind {} ({}).{}", subject, std::abs(worst->gain_pct()),
                        baseline, describe(worst->subject->cell), rest)
          : fmt::format("{} is more than {} behind {} in {} of {} pairs{}.{}", subject, margin,
                        baseline, behind, pairs, at_worst(worst), rest);
  if (!memory)
    sentence[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(sentence[0])));
  return sentence;
}

}  // namespace

std::string name_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::kRegression:
      return "regression";
    case Verdict::kGap:
      return "gap";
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

std::string Assessment::sentence() const {
  return kind == Kind::kGate ? gate_sentence(*this) : comparison_sentence(*this);
}

}  // namespace rdmabench
