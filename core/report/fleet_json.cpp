#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "model/json.hpp"
#include "report/fleet.hpp"

namespace rdmabench {
namespace {

Json fleet_cell_json(const std::optional<Cell>& cell) {
  if (!cell) return {{"cell", nullptr}, {"metric", nullptr}};
  return {{"cell", *cell}, {"metric", name_of(main_metric(*cell))}};
}

Json fleet_finding_json(const FleetFinding& finding) {
  Json row{{"verdict", name_of(finding.fault)},
           {"scope", name_of(finding.scope)},
           {"node", text_or_null(finding.node)},
           {"peer", text_or_null(finding.peer)},
           {"rail", text_or_null(finding.rail)},
           {"role", text_or_null(finding.role ? name_of(*finding.role) : "")},
           {"value", number_or_null(finding.value)},
           {"baseline", number_or_null(finding.baseline)},
           {"change_pct", nullptr},
           {"bad_pairs", finding.bad_pairs},
           {"pairs", finding.pairs},
           {"reason", text_or_null(finding.reason)}};
  if (finding.value && finding.baseline)
    row["change_pct"] = (*finding.value / *finding.baseline - 1) * 100;
  row.update(fleet_cell_json(finding.cell));
  return row;
}

}  // namespace

std::string fleet_json(const FleetVerdict& verdict) {
  Json findings = Json::array();
  for (const FleetFinding& finding : verdict.findings)
    findings.push_back(fleet_finding_json(finding));
  Json baselines = Json::array();
  for (const FleetBaseline& baseline : verdict.baselines) {
    Json row{{"rail", text_or_null(baseline.rail)},
             {"value", baseline.value},
             {"noise_pct", baseline.noise_pct > 0 ? Json(baseline.noise_pct) : Json()},
             {"pairs", baseline.pairs},
             {"from_other_rails", baseline.from_other_rails}};
    row.update(fleet_cell_json(baseline.cell));
    baselines.push_back(std::move(row));
  }
  Json differences = Json::array();
  for (const FleetDifference& difference : verdict.differences) {
    for (const auto& [value, nodes] : difference.others) {
      differences.push_back({{"rail", text_or_null(difference.rail)},
                             {"fact", difference.fact},
                             {"value", value},
                             {"usual", difference.usual},
                             {"nodes", nodes}});
    }
  }
  Json uncompared_rails = Json::array();
  for (const UncomparedRail& one : verdict.uncompared_rails)
    uncompared_rails.push_back({{"rail", one.rail}, {"reason", one.reason}});
  return json_text({{"fleet", verdict.id},
                    {"summary", verdict.sentence()},
                    {"caveat", text_or_null(joined(verdict.caveats, " "))},
                    {"nodes", verdict.nodes},
                    {"pairs", verdict.pairs.size()},
                    {"unjudged", verdict.unjudged},
                    {"uncompared_rails", uncompared_rails},
                    {"findings", findings},
                    {"differences", differences},
                    {"gpu_skip_reason", text_or_null(verdict.gpu_skip_reason)},
                    {"baselines", baselines}}) +
         "\n";
}

std::string fleet_plan_json(const FleetPlan& plan, std::size_t cells, Nanoseconds total) {
  Json rounds = Json::array();
  for (const std::string& rail : plan.rails) {
    for (const Round& round : plan.rounds) {
      Json pairs = Json::array();
      for (const NodePair& pair : round)
        pairs.push_back({{"client", plan.nodes[pair.client]}, {"server", plan.nodes[pair.server]}});
      rounds.push_back({{"rail", text_or_null(rail)}, {"pairs", std::move(pairs)}});
    }
  }
  return json_text({{"nodes", plan.nodes},
                    {"cells", cells},
                    {"seconds", to_seconds(total)},
                    {"rounds", rounds}}) +
         "\n";
}

}  // namespace rdmabench
