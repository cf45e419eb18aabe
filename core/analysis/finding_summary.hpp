#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/finding.hpp"

/// Turns hundreds of findings into a few lines, each about a group of similar cells.
namespace rdmabench {

struct FindingSummary {
  Verdict verdict = Verdict::kGap;
  std::string text;       ///< `all 24 dmabuf cells of 64 KiB and up: bandwidth -48.0% to -53.7%`
  std::size_t count = 0;  ///< of the findings that it covers
  const Finding* worst = nullptr;
  std::vector<std::string> explanation;  ///< for a gap between GPU and host memory
};

/// Regressions and gaps first, then the cells that are missing, suspect, or better than in an
/// earlier run. Within each verdict, the largest change comes first.
std::vector<FindingSummary> summarise_findings(const Assessment& assessment);

/// For each gap that continues up to the largest message size, the size at which it starts. A gap
/// that is there from the smallest size is left out.
std::map<const Finding*, AxisValue> gap_start_sizes(const Assessment& assessment);
/// A sentence for each size at which such gaps start, up to a few.
std::vector<std::string> gap_start_lines(const Assessment& assessment);

}  // namespace rdmabench
