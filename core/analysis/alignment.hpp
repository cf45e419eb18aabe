#pragma once

#include <vector>

#include "analysis/history.hpp"

namespace rdmabench {

/// Noise scatters the change points that one cause leaves in many trends. This moves them to the
/// same runs, as far as each trend's figures allow. `runs` is the length of the history.
void align_change_points(std::vector<Trend>& trends, std::size_t runs);

}  // namespace rdmabench
