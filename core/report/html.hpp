#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/history.hpp"

namespace rdmabench {

/// All that the report says about one run.
struct RunReport {
  Assessment comparison;  ///< of GPU with host memory; it names the run
  std::optional<Assessment> gate;
  std::optional<Run> previous;       ///< on the same testbed, without its cells
  const History* history = nullptr;  ///< up to this run
};

/// Writes `index.html`, which needs no other file, and each plot as a PNG file beside it.
/// `opening_html` is HTML to put first. Returns what the user should know: that plots are missing,
/// and why. Throws CannotRun.
std::vector<std::string> write_report(std::span<const RunReport> reports,
                                      const std::string& directory,
                                      const std::string& opening_html = "");

}  // namespace rdmabench
