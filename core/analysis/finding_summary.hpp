#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/finding.hpp"

/// Findings summed up by what they share.
namespace rdmabench {

struct FindingSummary {
  Verdict verdict = Verdict::kGap;
  std::string text;  ///< `all 24 dmabuf cells of 64 KiB and up: bandwidth -48.0% to -53.7%`
  std::size_t count = 0;
  const Finding* worst = nullptr;
  std::vector<std::string> explanation;
};

/// Regressions and gaps first, then the cells that are missing, suspect, or better than in an
/// earlier run.
std::vector<FindingSummary> summarise_findings(const Assessment& assessment);

/// For each gap that lasts to the largest size: the size at which it opens, if a smaller one has
/// none.
std::map<const Finding*, AxisValue> gap_start_sizes(const Assessment& assessment);
/// The same in a few sentences.
std::vector<std::string> gap_start_lines(const Assessment& assessment);

/// A shell command that measures the finding's cell again, and its twin if the run has both.
std::string reproduce_command(const Assessment& assessment, const Finding& finding);

}  // namespace rdmabench
