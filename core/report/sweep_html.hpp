#pragma once

#include <string>
#include <vector>

#include "analysis/sweep_summary.hpp"
#include "report/page.hpp"

/// What a sweep showed, as sections of the report's page.
namespace rdmabench {

/// `where` has the options that chose the summary's cells, if there were any.
std::string summary_html(const SweepSummary& summary, const std::vector<std::string>& where);

/// `comparison` is that of GPU with host memory. The axes in `along_x` are plotted first.
std::string plots_html(const SweepSummary& summary, const Assessment& comparison,
                       const std::vector<std::string>& along_x, ChartWriter& chart_writer);

}  // namespace rdmabench
