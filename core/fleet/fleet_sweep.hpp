#pragma once

#include <functional>

#include "fleet/pair.hpp"
#include "model/fleet_plan.hpp"

namespace rdmabench {

struct FleetSweepHooks {
  /// Gets the pairs that have just ended, whole or not, and may move from them.
  std::function<void(std::vector<Run>& runs)> store_runs;
  std::function<void(const std::string& line)> log;
};

/// Runs the plan, with at most `parallel` pairs at once. On a stop signal it ends what is running,
/// hands over what that had measured, and throws Interrupted. Hooks are called on this thread.
void run_fleet_sweep(const FleetPlan& plan, const Launcher& launcher, const PairSettings& settings,
                     std::size_t parallel, const FleetSweepHooks& hooks);

}  // namespace rdmabench
