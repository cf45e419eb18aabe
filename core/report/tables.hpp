#pragma once

#include <string>
#include <vector>

#include "analysis/finding.hpp"
#include "model/ceilings.hpp"
#include "report/table.hpp"

/// The tables that the terminal and the HTML report share.
namespace rdmabench {

Table plan_table(const Run& run);
/// If `run` holds only some of its cells, give the ceilings of the whole run.
Table results_table(const Run& run, const RunCeilings* of_whole_run = nullptr);
Table findings_table(const Assessment& assessment, const std::vector<const Finding*>& rows);
/// The port counters that changed, summed over the run; those that signal errors or congestion
/// first.
Table counters_table(const Run& run);
Table environment_table(const Run& run);
Table runs_table(const std::vector<RunListing>& listings);

/// The cells that failed, or were skipped, for the same reason.
struct ReasonGroup {
  std::string text;                   ///< the cells and the reason, as one line
  std::vector<std::string> findings;  ///< the doctor's findings that may explain it
};

/// Why cells failed or were skipped, each reason once.
std::vector<ReasonGroup> reason_groups(const Run& run);

/// What to know when reading a run's figures: where it did not run quite as asked, and which
/// ceilings were dropped.
std::vector<std::string> run_notes(const Run& run, const RunCeilings* of_whole_run = nullptr);

/// `Run 7 "nightly", started 2026-01-05T02:00:00Z on a:mlx5_0->b:mlx5_0`.
std::string run_heading(const Run& run);
/// `12 cells: 10 ok, 2 skipped`.
std::string counts_line(const CellCounts& counts);

}  // namespace rdmabench
