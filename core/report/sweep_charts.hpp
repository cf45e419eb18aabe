#pragma once

#include <string>
#include <vector>

#include "analysis/sweep_summary.hpp"
#include "report/charts.hpp"

namespace rdmabench {

struct SweepCharts {
  std::vector<Chart> charts;
  std::string left_out;  ///< sentences about the cells and the effects that no chart shows
};

/// A chart for each effect, captioned by its sentence, and for each swept axis that has none. Then
/// the message rate and the latency percentiles. Before them all comes one chart for each axis
/// named in `along_x`, in each grid that sweeps it.
SweepCharts sweep_charts(const SweepSummary& summary, const std::vector<std::string>& along_x = {});

}  // namespace rdmabench
