#pragma once

#include <string>

#include "scenario/scenario.hpp"

namespace rdmabench::workflow {

/// What a SCENARIO on a command line stands for: the file of that name if there is one, and else
/// the shipped scenario. Throws InputError.
Scenario load_scenario(const std::string& name);

}  // namespace rdmabench::workflow
