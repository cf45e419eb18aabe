#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "workflow/compare.hpp"
#include "workflow/selection.hpp"

namespace rdmabench::workflow {

struct ReportOptions {
  RunSelection runs;
  std::string directory;
  GapLimits limits;  ///< its threshold also applies to fleets, and its rules to the check
  std::vector<std::string> where;      ///< `KEY=VALUE`; they choose the cells to summarise and plot
  std::vector<std::string> plot_axes;  ///< by the names that a sweep's grid gives them
  std::size_t last_runs = SIZE_MAX;    ///< how far back the trends go
};

struct ReportResult {
  std::string page;                ///< the path of `index.html`
  std::vector<std::string> notes;  ///< for the user, such as why the plots are missing
};

/// Writes one HTML page and its plots: for each run its summary, the comparison of GPU with host
/// memory and the check; for each testbed its trends; and for each fleet sweep its verdict. If two
/// runs are named and have cells in common, their comparison comes first. Throws InputError and
/// CannotRun.
ReportResult report(Store& store, const ReportOptions& options);

}  // namespace rdmabench::workflow
