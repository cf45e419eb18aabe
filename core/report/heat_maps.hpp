#pragma once

#include <vector>

#include "analysis/sweep_summary.hpp"
#include "report/charts.hpp"

namespace rdmabench {

/// The ratio of GPU to host memory by size and QP count: a map for each GPU memory that has a gap,
/// at the settings where that is widest. Only cells of the summary are drawn.
std::vector<Chart> heat_maps(const Assessment& comparison, const SweepSummary& summary);

}  // namespace rdmabench
