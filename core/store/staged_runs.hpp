#pragma once

#include <string>
#include <vector>

#include "store/run_merger.hpp"

namespace rdmabench {

/// Gathers imported rows into their runs, in a private temporary database. An import can thus read
/// any number of rows, in any order and as slowly as they come, before it locks the user's
/// database.
class StagedRuns {
 public:
  StagedRuns();

  /// Adds one cell of `run`, whose own cells are ignored. `place` says where the row was read.
  /// Throws InputError if an earlier row has another result for the same cell of the same run.
  void add(const Run& run, CellResult result, const std::string& place);
  [[nodiscard]] bool empty() const { return current_.id == 0; }

  /// In the order of the runs' first rows. The caller holds the target's transaction. Throws as
  /// RunMerger does.
  std::vector<MergedRun> merge_into(Database& target);

 private:
  void switch_to(const Run& run);

  Database database_ = Database::temporary();
  Run current_;  ///< the last row's run, as staged
};

}  // namespace rdmabench
