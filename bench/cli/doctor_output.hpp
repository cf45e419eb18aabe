#pragma once

#include <string>
#include <vector>

#include "doctor/check.hpp"
#include "system/survey.hpp"

/// What the `doctor` command prints. `node` is null when the checks are those of a cluster.
namespace rdmabench::doctor {

std::string diagnosis_text(const std::vector<Check>& checks, const NodeSurvey* node);
std::string diagnosis_json(const std::vector<Check>& checks, const NodeSurvey* node);

}  // namespace rdmabench::doctor
