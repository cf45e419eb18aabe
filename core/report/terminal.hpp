#pragma once

#include <string>

#include "model/ceilings.hpp"

/// What the commands print for people.
namespace rdmabench {

std::string plan_text(const Run& run, Nanoseconds expected);
std::string run_text(const Run& run, bool with_environment,
                     const RunCeilings* of_whole_run = nullptr);

}  // namespace rdmabench
