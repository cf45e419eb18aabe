#include "workflow/report.hpp"

#include <deque>
#include <filesystem>
#include <set>

#include "analysis/expectations.hpp"
#include "model/fleet_tags.hpp"
#include "model/future_date.hpp"
#include "report/fleet.hpp"
#include "report/html.hpp"
#include "workflow/fleet.hpp"
#include "workflow/history.hpp"
#include "workflow/judge.hpp"

namespace rdmabench::workflow {
namespace {

std::string fleet_sections(Store& store, const std::set<std::string>& sweep_ids,
                           const ReportOptions& options) {
  std::string html;
  for (const std::string& id : sweep_ids) {
    html += fleet_html(load_fleet_pairs(store, id),
                       options.limits.threshold_pct.value_or(kDefaultFleetThresholdPct));
  }
  return html;
}

/// The index in `runs` of each testbed's newest run.
std::vector<std::size_t> newest_of_each_testbed(const std::deque<JudgedRun>& runs) {
  std::map<std::string, std::size_t> newest;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    std::size_t& index = newest.try_emplace(runs[i].run.testbed, i).first->second;
    if (newness_of(runs[i].run) > newness_of(runs[index].run)) index = i;
  }
  std::vector<std::size_t> indices;
  indices.reserve(newest.size());
  for (const auto& entry : newest) indices.push_back(entry.second);
  return indices;
}

}  // namespace

ReportResult report(Store& store, const ReportOptions& options) {
  std::set<std::string> fleet_sweep_ids;
  std::deque<JudgedRun> runs;  // the sections point into it
  std::vector<RunReport> sections;
  for (const std::int64_t id : select_runs(store, options.runs)) {
    if (const Run heading = store.load_metadata(id); is_fleet_run(heading)) {
      fleet_sweep_ids.insert(fact(heading.tags, kFleetTag));
      // One pair of a fleet sweep gets a section of its own only if it was asked for by name.
      if (options.runs.names.empty()) continue;
    }
    const JudgedRun& judged = runs.emplace_back(judge_run(store, id));
    RunReport& section = sections.emplace_back();
    section.comparison = compare_twins(judged.run, std::nullopt, options.limits);
    section.gate = gate_assessment(judged.run, judged.gate, judged.judgements,
                                   expectation_findings(judged.run, options.limits.expect));
    section.previous = judged.previous;
  }

  // A testbed's trends are shown once, with its newest run.
  const std::vector<std::size_t> newest = newest_of_each_testbed(runs);
  std::vector<const Run*> newest_runs;
  newest_runs.reserve(newest.size());
  for (const std::size_t index : newest) newest_runs.push_back(&runs[index].run);
  const Histories histories = load_histories_ending_at(store, newest_runs, options.last_runs);
  for (std::size_t i = 0; i < newest.size(); ++i)
    sections[newest[i]].history = &histories.testbeds[i];

  return {
      (std::filesystem::path(options.directory) / "index.html").string(),
      write_report(sections, options.directory, fleet_sections(store, fleet_sweep_ids, options))};
}

}  // namespace rdmabench::workflow
