#pragma once

#include <string>
#include <string_view>

#include "analysis/fleet_verdict.hpp"

namespace rdmabench {

/// A heat map with a row for each client and a column for each server, as inline SVG with a legend.
/// Needs at least one node.
std::string fleet_heat_map(const FleetVerdict& verdict, std::string_view anchor);

}  // namespace rdmabench
