#include <algorithm>
#include <deque>
#include <filesystem>
#include <set>

#include "analysis/compare.hpp"
#include "analysis/expectations.hpp"
#include "cli/judging.hpp"
#include "model/fleet_tags.hpp"
#include "report/fleet.hpp"
#include "report/html.hpp"

namespace rdmabench {
namespace {

/// A section for each fleet sweep that the runs are pairs of. A pair keeps a section of its own
/// only if it was asked for by name.
std::string fleet_sections(Store& store, std::vector<std::int64_t>& ids,
                           const Arguments& arguments) {
  std::set<std::string> sweeps;
  std::erase_if(ids, [&](std::int64_t id) {
    const Run heading = store.load_metadata(id);
    if (!is_fleet_run(heading)) return false;
    sweeps.insert(fact(heading.tags, kFleetTag));
    return arguments.operands().empty();
  });
  const double threshold =
      arguments.parsed("threshold", parse_percent).value_or(kDefaultFleetThresholdPct);
  std::string html;
  for (const std::string& sweep : sweeps) {
    std::vector<Run> pairs;
    for (const std::int64_t id : store.runs_with_tags({{kFleetTag, sweep}}))
      pairs.push_back(without_details(store.load(id)));
    html += fleet_html(pairs, threshold);
  }
  return html;
}

ExitStatus report_runs(const Arguments& arguments) {
  const std::string directory = arguments.text("out");
  if (directory.empty()) throw InputError("say where the report goes, with --out DIR");
  const double threshold = threshold_option(arguments);
  const std::size_t last = last_option(arguments);
  const std::vector<Scenario> rules = expected_scenarios(arguments);
  Store store(database_path(arguments), Store::Access::kRead);

  std::deque<JudgedRun> runs;
  std::vector<RunReport> reports;
  std::map<std::string, std::size_t> newest;  // each testbed's trends go with its newest run
  std::vector<std::int64_t> ids = chosen_runs(store, arguments);
  const std::string fleets = fleet_sections(store, ids, arguments);
  for (const std::int64_t id : ids) {
    const JudgedRun& judged = runs.emplace_back(judge_run(store, id));
    const Run& run = judged.run;
    RunReport& report = reports.emplace_back();
    report.comparison = compare_memory(run, threshold);
    if (arguments.has("expect") || !arguments.has("threshold"))
      apply_ratio_rules(report.comparison, rules);
    report.gate = gate_assessment(run, judged.judgements, expectation_findings(run, rules));
    report.previous = judged.previous;
    std::size_t& place = newest.try_emplace(run.testbed, runs.size() - 1).first->second;
    if (std::pair(run.started, run.id) > std::pair(runs[place].run.started, runs[place].run.id))
      place = runs.size() - 1;
  }
  std::map<std::int64_t, Cell> configurations;
  std::deque<History> histories;
  {
    HistoryReader reader = store.history_reader();
    configurations = reader.configurations();
    for (const auto& [testbed, place] : newest)
      reports[place].history = &histories.emplace_back(
          read_history(reader, configurations, testbed, last, runs[place].run.id));
  }
  for (History& history : histories) history.analyse();

  for (const std::string& note : write_report(reports, directory, fleets)) print_note(note);
  print_result((std::filesystem::path(directory) / "index.html").string() + "\n");
  return ExitStatus::kOk;
}

}  // namespace

Command report_command() {
  return {"report",
          "[RUN...]",
          "Write an HTML report and PNG plots",
          {{"out", "DIR", "Where index.html and the plots go", 'o'},
           kThresholdOption,
           kExpectOption,
           kTaggedOption,
           kLastOption},
          report_runs};
}

}  // namespace rdmabench
