#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <random>

#include "model/fleet_plan.hpp"
#include "model/fleet_tags.hpp"
#include "model/result.hpp"

namespace rdmabench::test {

/// Made-up results of a fleet sweep, for the tests and the benchmark.
struct SimulatedFleet {
  std::vector<Round> rounds;
  std::vector<std::string> rails{""};
  double noise = 0.02;
  /// A pair's share of full speed; 0 fails it.
  std::function<double(const NodePair& pair, const std::string& rail)> speed =
      [](const NodePair&, const std::string&) { return 1.0; };
  std::uint32_t seed = 1;
  Kind kind = Kind::kBandwidth;

  [[nodiscard]] std::vector<Run> runs() const {
    std::mt19937 random(seed);
    std::normal_distribution<double> normal;
    std::vector<Run> all;
    for (const std::string& rail : rails) {
      for (const Round& round : rounds) {
        for (const NodePair& pair : round)
          all.push_back(run_of(pair, rail, 1 + noise * normal(random)));
      }
    }
    return all;
  }

  [[nodiscard]] Run run_of(const NodePair& pair, const std::string& rail, double chance) const {
    Run run;
    run.started = "2026-01-05T02:00:00Z";
    run.uid = fmt::format("{} {} {} {}", pair.client, pair.server, rail, chance);
    run.source = RunSource::kImported;
    run.tags[kFleetTag] = "simulated";
    if (!rail.empty()) run.tags[kRailTag] = rail;
    run.client["host"] = fmt::format("n{}", pair.client);
    run.server["host"] = fmt::format("n{}", pair.server);
    CellResult& result = run.cells.emplace_back();
    result.cell[Axis::kKind] = static_cast<AxisValue>(kind);
    result.cell = with_defaults(result.cell);
    if (const double share = speed(pair, rail); share > 0) {
      result.samples.emplace_back().figures[main_metric(result.cell)] =
          chance * (result.cell.latency() ? 2 / share : 390 * share);
    } else {
      result.status = Status::kFailed;
      result.fault.text = "it broke";
    }
    summarise(result);
    return run;
  }
};

inline bool involves(const NodePair& pair, std::size_t node) {
  return pair.client == node || pair.server == node;
}

/// 1,024 nodes in the default pattern, of which these are 15% slow.
inline SimulatedFleet large_fleet(const std::vector<std::size_t>& slow) {
  SimulatedFleet fleet;
  fleet.rounds = rounds_of_sample(1024, 4, 0);
  fleet.speed = [slow](const NodePair& pair, const std::string&) {
    return std::ranges::any_of(slow, [&](std::size_t node) { return involves(pair, node); }) ? 0.85
                                                                                             : 1.0;
  };
  return fleet;
}

}  // namespace rdmabench::test
