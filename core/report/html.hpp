#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/history.hpp"

namespace rdmabench {

/// All that the report says about one run.
struct RunReport {
  Assessment comparison;             ///< of GPU with host memory; its `run` is the run reported on
  std::optional<Assessment> gate;    ///< what `check` finds
  std::optional<Run> previous;       ///< on the same testbed, without its cells
  const History* history = nullptr;  ///< up to this run
};

/// Writes `index.html`, which needs no other file, and each plot as a PNG file beside it.
/// `opening_html` goes before the runs. Returns warnings for the user, such as why plots are
/// missing. Throws CannotRun.
std::vector<std::string> write_report(std::span<const RunReport> reports,
                                      const std::string& directory,
                                      const std::string& opening_html = "");

}  // namespace rdmabench
