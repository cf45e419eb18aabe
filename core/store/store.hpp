#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/result.hpp"
#include "store/history_reader.hpp"
#include "store/run_catalogue.hpp"
#include "store/run_editor.hpp"

namespace rdmabench {

/// The results database. Each call is one transaction, so several processes can share a file, and
/// what a call has stored survives a crash.
class Store {
 public:
  enum class Access { kRead, kWrite };

  /// Upgrades an older file. kWrite also creates a missing file, and fails at once if the file
  /// cannot be written.
  Store(const std::string& path, Access access);

  /// Stores a run with its cells and repetitions, and sets its id.
  void add(Run& run);
  /// Stores a cell's status and figures. With `measured`, it also adds the cell's last repetition.
  void update_cell(std::int64_t run_id, std::size_t position, const CellResult& result,
                   bool measured);
  void finish(const Run& run);

  /// Adds these runs. A run that is stored already gains only the cells and repetitions that it
  /// lacks. Sets the runs' ids, and returns how many cells each one added. If a run contradicts the
  /// database, it stores nothing and throws InputError.
  std::vector<std::size_t> merge(std::vector<Run>& runs);

  /// Takes fingerprints of perftest tests. Returns the run's id for each one that is stored
  /// already.
  std::map<std::uint64_t, std::int64_t> runs_by_fingerprint(
      const std::vector<std::uint64_t>& tests);
  /// Stores a run from perftest's logs, with its tests' fingerprints. If `run.id` is set, the cells
  /// are added to that run. The samples come from `source`, so they need not all be in memory.
  void add_perftest_run(Run& run, const std::vector<std::uint64_t>& tests,
                        const SampleSource& source);

  RunCatalogue runs() { return RunCatalogue(database_); }
  Run load(std::int64_t id);
  /// A run without its cells.
  Run load_metadata(std::int64_t id);
  /// The axes of the run's cells, without their results.
  std::vector<Cell> cells_of(std::int64_t id);

  RunEditor editor() { return RunEditor(database_); }

  /// The reader holds a transaction, so make no other call on this store while it exists.
  HistoryReader history_reader() { return HistoryReader(database_); }
  /// Does nothing if the database cannot be written: this is only a cache.
  void save_gate(const std::string& testbed, const SavedGate& gate);

 private:
  void insert_run(Run& run);
  void insert_scenarios(const Run& run);
  std::int64_t insert_cell(std::int64_t run_id, std::size_t position, const CellResult& result);
  /// Returns the cell's position in its run.
  std::size_t remove_cell(std::int64_t run_id, const Cell& cell);
  std::size_t next_position(std::int64_t run_id);
  std::size_t merge_into(std::int64_t id, const Run& incoming);

  Database database_;
};

}  // namespace rdmabench
