#pragma once

#include <string>

#include "analysis/finding_summary.hpp"
#include "report/page.hpp"

/// What `compare` and `check` find, as parts of the report's page.
namespace rdmabench {

std::string verdict_box(const std::string& text, bool bad, bool doubtful);
std::string verdict_box(const Assessment& assessment);

/// With its details, and the command that reproduces it.
PageFinding page_finding(const Assessment& all, const FindingSummary& summary);

/// A comparison of two runs, complete enough to go into a change ticket by itself.
std::string before_and_after_html(const Assessment& comparison, ChartWriter& chart_writer);

}  // namespace rdmabench
