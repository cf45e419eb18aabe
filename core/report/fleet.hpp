#pragma once

#include <string>
#include <vector>

#include "analysis/fleet_verdict.hpp"

/// A fleet sweep's plan and verdict as text, HTML and JSON. docs/fleets.md lists the JSON fields.
namespace rdmabench {

/// Whether the run is one pair of a fleet sweep. All the runs of a sweep have the same value of the
/// tag `fleet`.
bool is_fleet_run(const Run& run);

/// An HTML section for the runs of one sweep: the verdict, its findings, and a heat map of clients
/// by servers.
std::string fleet_html(const std::vector<Run>& runs,
                       double threshold_pct = kDefaultFleetThresholdPct);

std::string fleet_text(const FleetVerdict& verdict);
std::string fleet_json(const FleetVerdict& verdict);

/// `total` is the time spent on traffic. It leaves out starting and connecting.
std::string fleet_plan_text(const FleetPlan& plan, std::size_t cells, Nanoseconds total);
std::string fleet_plan_json(const FleetPlan& plan, std::size_t cells, Nanoseconds total);

}  // namespace rdmabench
