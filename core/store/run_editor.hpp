#pragma once

#include <cstdint>
#include <vector>

#include "model/result.hpp"
#include "store/sqlite.hpp"

namespace rdmabench {

/// The changes that a user makes to stored runs.
class RunEditor {
 public:
  explicit RunEditor(Database& database) : database_(database) {}

  /// Stores these cells' `accepted` notes, in one transaction.
  void accept(std::int64_t run_id, const std::vector<CellResult>& cells);
  /// The same for one cell, within the caller's transaction.
  void set_accepted(std::int64_t run_id, const CellResult& result);

 private:
  Database& database_;
};

}  // namespace rdmabench
