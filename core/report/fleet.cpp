#include "report/fleet.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "model/fleet_tags.hpp"
#include "report/fleet_map.hpp"
#include "report/table.hpp"

namespace rdmabench {
namespace {

constexpr std::string_view kFleetStyle =
#include "assets/fleet.css.inc"
    ;

std::string unit_of_cell(const Cell& cell) {
  return symbol_of(unit_of(main_metric(cell), cell.kind()));
}

Table fleet_findings_table(const FleetVerdict& verdict) {
  using Align = Table::Align;
  Table table;
  for (const char* heading : {"verdict", "what", "where", "only as", "worst cell"})
    table.add_column(heading);
  for (const char* heading : {"value", "fleet"}) table.add_column(heading, Align::kRight);
  table.add_column("unit");
  for (const char* heading : {"change", "pairs"}) table.add_column(heading, Align::kRight);
  table.add_column("reason");
  for (const FleetFinding& finding : verdict.findings) {
    std::vector<std::string> figures(4);
    if (finding.value && finding.baseline && finding.cell) {
      figures = {format_figure(*finding.value), format_figure(*finding.baseline),
                 unit_of_cell(*finding.cell),
                 fmt::format("{:+.1f}%", (*finding.value / *finding.baseline - 1) * 100)};
    }
    table.add_row({name_of(finding.fault), name_of(finding.scope), finding.subject(),
                   finding.role ? name_of(*finding.role) : "",
                   finding.cell ? describe(*finding.cell) : "", figures[0], figures[1], figures[2],
                   figures[3], fmt::format("{} of {}", finding.bad_pairs, finding.pairs),
                   finding.reason});
  }
  return table;
}

Table fleet_baselines_table(const FleetVerdict& verdict) {
  Table table;
  for (const char* heading : {"rail", "cell"}) table.add_column(heading);
  table.add_column("fleet", Table::Align::kRight);
  table.add_column("unit");
  for (const char* heading : {"noise", "pairs"}) table.add_column(heading, Table::Align::kRight);
  table.add_column("note");
  for (const FleetBaseline& baseline : verdict.baselines) {
    table.add_row(
        {baseline.rail, describe(baseline.cell), format_figure(baseline.value),
         unit_of_cell(baseline.cell),
         baseline.noise_pct > 0 ? fmt::format("{:.1f}%", baseline.noise_pct) : "",
         std::to_string(baseline.pairs),
         baseline.from_other_rails ? "from the other rails, since this one is slow" : ""});
  }
  return table;
}

std::vector<std::string> fleet_cautions(const FleetVerdict& verdict) {
  std::vector<std::string> notes = verdict.caveats;
  if (!verdict.gpu_skip_reason.empty()) {
    notes.push_back(fmt::format("No GPU was measured, which --require-gpu makes a finding: {}.",
                                verdict.gpu_skip_reason));
  }
  for (const FleetDifference& difference : verdict.differences)
    notes.push_back(difference.sentence());
  std::map<std::string, std::vector<std::string>> rails_by_reason;
  for (const UncomparedRail& one : verdict.uncompared_rails)
    rails_by_reason[one.reason].push_back(one.rail);
  for (const auto& [reason, rails] : rails_by_reason) {
    notes.push_back(fmt::format("{} {} not compared with other rails: {}.", joined(rails, ", "),
                                rails.size() == 1 ? "was" : "were", reason));
  }
  if (!verdict.unjudged.empty() && !verdict.baselines.empty()) {
    notes.push_back(fmt::format(
        "These nodes could not be judged, since they have no figure with a healthy peer: {}.",
        joined(verdict.unjudged, ", ")));
  }
  return notes;
}

}  // namespace

bool is_fleet_run(const Run& run) {
  return run.tags.contains(kFleetTag) && run.client.contains("host") && run.server.contains("host");
}

std::string fleet_html(const std::vector<Run>& runs, double threshold_pct) {
  const FleetVerdict verdict = judge_fleet(runs, threshold_pct);
  std::string html = fmt::format(
      "<section class=\"fleet\">\n<style>{}</style>\n<h2>Fleet {}</h2>\n<p "
      "class=\"said{}\">{}</p>\n",
      kFleetStyle, html_escaped(verdict.id), verdict.findings.empty() ? "" : " bad",
      html_escaped(verdict.sentence()));
  for (const std::string& note : fleet_cautions(verdict))
    html += fmt::format("<p class=\"caution\">{}</p>\n", html_escaped(note));
  if (!verdict.findings.empty()) html += fleet_findings_table(verdict).html();
  if (!verdict.nodes.empty())
    html += "<h3>Each pair against the fleet</h3>\n" + fleet_heat_map(verdict);
  if (!verdict.baselines.empty())
    html += "<h3>What a healthy pair reaches</h3>\n" + fleet_baselines_table(verdict).html();
  return html + "</section>\n";
}

std::string fleet_text(const FleetVerdict& verdict) {
  std::string text;
  for (const Table& table : {fleet_baselines_table(verdict), fleet_findings_table(verdict)}) {
    if (!table.empty()) text += table.text() + "\n";
  }
  for (const std::string& note : fleet_cautions(verdict)) text += printable(note) + "\n";
  return text + printable(fmt::format("Fleet {}, {}", verdict.id, verdict.sentence())) + "\n";
}

std::string fleet_plan_text(const FleetPlan& plan, std::size_t cells, Nanoseconds total) {
  Table table;
  table.add_column("round", Table::Align::kRight);
  for (const char* heading : {"rail", "client", "server"}) table.add_column(heading);
  std::size_t number = 0;
  for (const std::string& rail : plan.rails) {
    for (const Round& round : plan.rounds) {
      const std::string name = std::to_string(++number);
      for (const NodePair& pair : round)
        table.add_row({name, rail, plan.nodes[pair.client], plan.nodes[pair.server]});
    }
  }
  return fmt::format("{}\n{}, {} in {}, {} each: at least {}.\n", table.text(),
                     counted(plan.nodes.size(), "node"), counted(plan.pair_count(), "pair"),
                     counted(plan.round_count(), "round"), counted(cells, "cell"),
                     format_duration(total));
}

}  // namespace rdmabench
