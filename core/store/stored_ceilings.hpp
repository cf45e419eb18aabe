#pragma once

#include <cstdint>

#include "model/ceilings.hpp"
#include "store/sqlite.hpp"

namespace rdmabench {

/// The ceilings of a stored run, without loading its results.
RunCeilings read_ceilings(Database& database, std::int64_t run_id);

/// A connection that keeps the table `ceilings` up to date, from which the view `results` gives
/// `ceiling_pct` to any SQLite client. A cell's ceiling depends on the other cells of its run, so
/// the work is done once, on closing, and only if this connection has changed the database. If the
/// file is locked then, the next connection that changes it does the work.
class ResultsDatabase : public Database {
 public:
  using Database::Database;
  ResultsDatabase(ResultsDatabase&&) = default;
  ~ResultsDatabase();
};

}  // namespace rdmabench
