#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/store.hpp"

namespace rdmabench::workflow {

struct AcceptOptions {
  std::optional<std::string> run;
  std::optional<std::string> testbed;  ///< its latest run, in place of the database's
  std::string note = "no note";        ///< why the new figures are right; must not be empty
  std::vector<std::string> where;      ///< `KEY=VALUE`; only cells that match them all are accepted
};

struct AcceptResult {
  Run run;
  std::size_t accepted_cells = 0;   ///< a new baseline starts for these
  std::size_t unchanged_cells = 0;  ///< these agree with their baseline, and keep it
  bool expect_rules_fail = false;   ///< accepting does not change the scenario's fixed limits
};

/// Starts a new baseline at this run for each cell that differs from its baseline. Throws
/// InputError, also if there is no such cell.
AcceptResult accept_run(Store& store, const AcceptOptions& options);

/// Takes back what was accepted at the run, by default the latest at which anything was.
/// `accepted_cells` says for how many cells. Throws InputError, also if there are none.
AcceptResult undo_accept(Store& store, const AcceptOptions& options);

}  // namespace rdmabench::workflow
