#pragma once

#include "cli/command.hpp"
#include "fleet/pair.hpp"
#include "model/fleet_plan.hpp"

/// The command line of `fleet`. Each function throws InputError.
namespace rdmabench {

std::vector<Option> fleet_options();

/// For Kubernetes this asks the cluster for its pods.
std::unique_ptr<Launcher> chosen_launcher(const Arguments& arguments);

FleetPlan fleet_plan(const Arguments& arguments, const Launcher& launcher);
PairSettings pair_settings(const Arguments& arguments);

/// The most pairs at once.
std::size_t parallel_pairs(const Arguments& arguments);

}  // namespace rdmabench
