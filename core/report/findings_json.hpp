#pragma once

#include <span>
#include <string>

#include "analysis/history.hpp"

/// What `compare`, `check` and `history` print with `--format json`.
namespace rdmabench {

std::string findings_json(std::span<const Assessment> all);
std::string history_json(std::span<const History> all);

}  // namespace rdmabench
