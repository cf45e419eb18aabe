#pragma once

#include <string>

#include "analysis/fleet_verdict.hpp"

namespace rdmabench {

/// Clients down and servers across, as inline SVG with its key. Needs at least one node.
std::string fleet_heat_map(const FleetVerdict& verdict);

}  // namespace rdmabench
