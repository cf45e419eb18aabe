#pragma once

#include <string>

#include "analysis/finding.hpp"

namespace rdmabench {

/// A shell command that measures the finding's cell again, and its twin if the run has both.
std::string reproduce_command(const Assessment& assessment, const Finding& finding);

}  // namespace rdmabench
