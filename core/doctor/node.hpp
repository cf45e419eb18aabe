#pragma once

#include <vector>

#include "doctor/check.hpp"
#include "system/survey.hpp"

namespace rdmabench::doctor {

/// Runs the node's checks, always in the same order. The GPU checks are left out if the survey
/// ignored GPUs. The `probe.` checks are included only if the probe ran.
std::vector<Check> run_checks(const NodeSurvey& node);

}  // namespace rdmabench::doctor
