#pragma once

#include <string>
#include <vector>

#include "analysis/fleet_verdict.hpp"

/// A fleet sweep for people and for programs. docs/fleets.md lists the fields.
namespace rdmabench {

/// Whether the run is one pair of a fleet sweep. Its siblings have the same tag `fleet`.
bool is_fleet_run(const Run& run);

/// For the runs of one sweep: the verdict, what it names, and a node × node heat map, as a piece of
/// a page that needs no other file or style.
std::string fleet_html(const std::vector<Run>& runs,
                       double threshold_pct = kDefaultFleetThresholdPct);

std::string fleet_text(const FleetVerdict& verdict);
std::string fleet_json(const FleetVerdict& verdict);

/// `total` is the time that the rounds measure for, without starting and connecting.
std::string fleet_plan_text(const FleetPlan& plan, std::size_t cells, Nanoseconds total);
std::string fleet_plan_json(const FleetPlan& plan, std::size_t cells, Nanoseconds total);

}  // namespace rdmabench
