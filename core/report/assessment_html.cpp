#include "report/assessment_html.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/reproduce.hpp"
#include "base/text.hpp"
#include "report/comparison_charts.hpp"
#include "report/tables.hpp"
#include "report/verdicts.hpp"

namespace rdmabench {
namespace {

std::string changed_figures_html(const Assessment& comparison,
                                 const std::vector<FindingSummary>& summaries) {
  const std::vector<const Finding*> rows = notable_findings(comparison);
  if (rows.empty()) return "";
  std::vector<PageFinding> findings;
  findings.reserve(summaries.size());
  for (const FindingSummary& summary : summaries)
    findings.push_back(page_finding(comparison, summary));
  return section_heading("comparison-findings", "Regressions and improvements") +
         findings_list("comparison-findings", findings) + findings_table(comparison, rows).html();
}

std::string overlaid_plots_html(const Assessment& comparison,
                                const std::vector<FindingSummary>& summaries,
                                ChartWriter& chart_writer) {
  const auto with_figures = static_cast<std::size_t>(std::ranges::count_if(
      summaries, [](const FindingSummary& one) { return one.worst->change_pct.has_value(); }));
  std::string note = "Each plot holds the other settings at the values in its title.";
  if (with_figures > kMaxComparisonCharts)
    note += fmt::format(" Only the first {} of the {} findings have a plot.", kMaxComparisonCharts,
                        with_figures);
  return chart_writer.section(section_heading("comparison-plots", "Both runs overlaid"), note,
                              comparison_charts(comparison, summaries));
}

}  // namespace

std::string verdict_box(const std::string& text, bool bad, bool doubtful) {
  return paragraph(text, bad ? "verdict bad" : doubtful ? "verdict warn" : "verdict");
}

std::string verdict_box(const Assessment& assessment) {
  const bool doubtful =
      assessment.count(Verdict::kSuspect) + assessment.count(Verdict::kInconclusive) > 0 ||
      !assessment.judged_any();
  return verdict_box(assessment.kind == Assessment::Kind::kGate
                         ? "The check " + check_outcome(assessment)
                         : assessment.sentence(),
                     assessment.fails(), doubtful);
}

PageFinding page_finding(const Assessment& all, const FindingSummary& summary) {
  const std::string command = reproduce_command(all, *summary.worst);
  const std::string note = reproduce_note(all, *summary.worst);
  return {name_of(summary.verdict), summary.text, summary_details(all, summary),
          "<details>" + element("summary", "Reproduce") +
              (command.empty() ? "" : element("pre", command)) +
              (note.empty() ? "" : paragraph(note)) + "</details>"};
}

std::string before_and_after_html(const Assessment& comparison, ChartWriter& chart_writer) {
  const Run& before = *comparison.baseline_run;
  const Run& after = *comparison.run;
  std::string html = part_heading("comparison", printable(fmt::format("Comparison of {} with {}",
                                                                      comparison.subject_name,
                                                                      comparison.baseline_name))) +
                     verdict_box(comparison);
  for (const std::string& caveat : caveats_of(comparison)) html += paragraph(caveat, "caveat");
  html += element("p", "Before: " + run_heading(before) + ".", "quiet") +
          element("p", "After: " + run_heading(after) + ".", "quiet");
  for (const std::string& note : comparison.notes) html += paragraph(note, "quiet");
  html += section_heading("comparison-changes", "What changed between the runs") +
          bullets(change_lines(comparison.environment_changes));
  const std::vector<FindingSummary> summaries = summarise_findings(comparison);
  html += changed_figures_html(comparison, summaries);
  html += overlaid_plots_html(comparison, summaries, chart_writer);
  return "<section>\n" + html + "</section>\n";
}

}  // namespace rdmabench
