#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "fleet/launcher.hpp"
#include "model/fleet_plan.hpp"
#include "model/result.hpp"

/// Chooses which pairs of nodes a fleet sweep measures, and on which NICs.
namespace rdmabench::workflow {

enum class PairPattern { kSample, kRing, kAllPairs };

struct FleetPlanOptions {
  /// Clients and their servers. If given, `hosts` and the pattern are unused.
  std::optional<std::vector<std::pair<std::string, std::string>>> pairs;
  std::optional<std::vector<std::string>> hosts;  ///< none for the launcher's nodes
  PairPattern pattern = PairPattern::kSample;
  std::size_t peers_per_node = 4;  ///< in a sample
  std::uint64_t seed = 0;          ///< of a sample
  /// RDMA devices or interfaces, measured one after another. If none are given: those that the
  /// launcher's running servers serve, or else one NIC of each node's choice.
  std::optional<std::vector<std::string>> rails;
};

/// Throws InputError.
FleetPlan plan_fleet(const FleetPlanOptions& options, const Launcher& launcher);

/// How long measuring `run` on every pair takes, without starting the nodes and connecting them.
Nanoseconds expected_fleet_time(const FleetPlan& plan, const Run& run, std::size_t max_parallel);

}  // namespace rdmabench::workflow
