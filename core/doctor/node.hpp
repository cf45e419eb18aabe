#pragma once

#include <vector>

#include "doctor/check.hpp"
#include "system/survey.hpp"

namespace rdmabench::doctor {

/// Every check, always in the same order; without those on GPUs if the survey left GPUs out, and
/// with the `probe.` ones if it holds a probe's answers.
std::vector<Check> run_checks(const NodeSurvey& node);

}  // namespace rdmabench::doctor
