#pragma once

#include <vector>

#include "analysis/finding_summary.hpp"
#include "report/charts.hpp"

namespace rdmabench {

constexpr std::size_t kMaxComparisonCharts = 8;

/// For a comparison of two runs: charts that overlay the first run's figures and the second's.
/// There is one for each of the first few summaries that have figures, captioned by it. If a kind
/// of cell has no summary, its best cell gets one.
std::vector<Chart> comparison_charts(const Assessment& comparison,
                                     const std::vector<FindingSummary>& summaries);

}  // namespace rdmabench
