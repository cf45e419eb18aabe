#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scenario/scenario.hpp"

/// The files of `scenarios/` are built into the program, so that a bare copy of it has them too.
namespace rdmabench {

/// The files' names without `.json`.
std::vector<std::string> shipped_scenario_names();

std::optional<Scenario> shipped_scenario(std::string_view name);

}  // namespace rdmabench
