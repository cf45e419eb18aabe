#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "store/history_reader.hpp"

namespace rdmabench {

/// The changes that a user makes to stored runs.
class RunEditor {
 public:
  explicit RunEditor(Database& database) : database_(database) {}

  /// Stores these cells' `accepted` notes, in one transaction.
  void accept(std::int64_t run_id, const std::vector<CellResult>& cells);
  /// The same for one cell, within the caller's transaction.
  void set_accepted(std::int64_t run_id, const CellResult& result);

  /// An empty label removes the run's label.
  void set_label(std::int64_t run_id, const std::string& label);

  /// Removes these runs and all that only they use, and stores these testbeds' new origins, in one
  /// transaction. Throws CannotRun if a run has changed since its entry was read.
  void remove(const std::vector<HistoryEntry>& runs,
              const std::map<std::string, GateOrigin>& origins);
  /// Shrinks the file to what it holds. Throws CannotRun.
  void give_space_back();

 private:
  Database& database_;
};

}  // namespace rdmabench
