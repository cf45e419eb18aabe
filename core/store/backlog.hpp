#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "model/result.hpp"
#include "store/backlog_file.hpp"

namespace rdmabench {

/// Results that could not be stored because the database was locked. They wait in the directory
/// `DATABASE-backlog`, one file for each write that was put off.
///
/// A file appears whole and never changes, and taking it in twice does no harm. So the directory
/// needs no lock, and any process may be killed at any time.
class Backlog {
 public:
  explicit Backlog(const std::string& database);

  [[nodiscard]] const std::string& directory() const { return directory_; }
  [[nodiscard]] bool empty() const;

  /// Adds a file about this run, whose cells `fill` may add. Throws CannotRun.
  void write(const Run& run, const std::function<void(BacklogFile&)>& fill);

  /// Stores what waits, oldest first, and removes it from the backlog. With `limit`, it stops after
  /// about that long. Returns whether it took everything. Throws DatabaseBusy.
  bool move_into(Database& database, std::optional<Nanoseconds> limit = std::nullopt) const;
  /// Stores what waits in a private copy of the database, and leaves the backlog as it is.
  void copy_into(Database& copy) const;

 private:
  [[nodiscard]] std::vector<std::string> files() const;
  [[nodiscard]] BacklogFile create_file(const std::string& path, const Run& run) const;

  std::string directory_;
  std::string file_prefix_;  ///< sets this writer's files apart from other sweeps'
  std::size_t written_ = 0;
};

}  // namespace rdmabench
