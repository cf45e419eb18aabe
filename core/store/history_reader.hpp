#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/history_entry.hpp"
#include "store/sqlite.hpp"

namespace rdmabench {

/// A cache of the gate's state after it has seen a testbed's first `runs` runs. `history_hash`
/// covers those runs' ids and revisions, so it shows whether the cache is still valid.
struct SavedGate {
  std::size_t runs = 0;
  std::uint64_t history_hash = 0;
  std::string state;
};

/// The gate's state after the runs that `prune` has removed from a testbed. It is all that is left
/// of them, so it is no cache.
struct GateOrigin {
  HistoryEntry last;  ///< of those runs
  std::string state;
};

/// Reads what the gate and `history` need without loading whole runs. All reads see one snapshot of
/// the database.
class HistoryReader {
 public:
  explicit HistoryReader(Database& database)
      : database_(database), snapshot_(database, Transaction::Mode::kRead) {}

  /// The most recently used last. Runs without a testbed share the empty one.
  std::vector<std::string> testbeds();
  /// The testbed's runs, oldest first.
  std::vector<HistoryEntry> runs_of(const std::string& testbed);
  /// The id of each run that has the fleet tag, with the tag's value.
  std::map<std::int64_t, std::string> fleet_tags();
  /// In the order of the run's cells. They point into this reader. Their steadiness takes longer to
  /// read than all the rest.
  std::vector<Observation> observations(std::int64_t run, bool with_steadiness);
  std::map<std::int64_t, Cell> configurations();
  /// A run without its cells.
  Run load_metadata(std::int64_t run);
  Run load(std::int64_t run);
  std::optional<SavedGate> saved_gate(const std::string& testbed);
  std::optional<GateOrigin> gate_origin(const std::string& testbed);

 private:
  struct Configuration {
    Cell cell;
    Observation blank;  ///< with only the members that depend on the cell's axes
    /// The latest method that was read for it, as stored and as observed. It seldom changes.
    std::string method_text;
    std::shared_ptr<const Facts> method;
  };

  Configuration& configuration(std::int64_t id);
  std::int64_t predecessor_of(const Cell& cell);
  Steadiness steadiness(std::int64_t cell_id, const Cell& cell);

  Database& database_;
  Transaction snapshot_;
  std::map<std::int64_t, Configuration> configurations_;
};

}  // namespace rdmabench
