#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/history_entry.hpp"
#include "store/sqlite.hpp"

namespace rdmabench {

/// The gate's state after a testbed's first runs.
struct SavedGate {
  std::size_t runs = 0;
  std::uint64_t history_hash = 0;
  std::string state;
};

/// The narrow reads that history needs, all from one snapshot of the database.
class HistoryReader {
 public:
  explicit HistoryReader(Database& database)
      : database_(database), snapshot_(database, Transaction::Mode::kRead) {}

  /// The most recently used last. Runs without a testbed share the empty one.
  std::vector<std::string> testbeds();
  /// Oldest first.
  std::vector<HistoryEntry> runs_of(const std::string& testbed);
  /// In the order of the run's cells.
  std::vector<Observation> observations(std::int64_t run);
  std::map<std::int64_t, Cell> configurations();
  /// A run without its cells.
  Run load_metadata(std::int64_t run);
  Run load(std::int64_t run);
  std::optional<SavedGate> saved_gate(const std::string& testbed);

 private:
  /// What follows from the configuration alone.
  const Observation& configuration_facts(std::int64_t configuration);

  Database& database_;
  Transaction snapshot_;
  std::map<std::int64_t, Observation> configuration_facts_;
};

}  // namespace rdmabench
