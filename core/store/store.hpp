#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/result.hpp"
#include "store/history_reader.hpp"

namespace rdmabench {

/// The results database. Each call is one transaction, so several processes can share a file, and
/// a crash at any moment loses nothing that a call has returned from.
class Store {
 public:
  enum class Access { kRead, kWrite };

  /// For kWrite it creates the file if need be, and proves that it can be written.
  Store(const std::string& path, Access access);

  /// Stores a run whole, and sets its id.
  void add(Run& run);
  /// Stores a cell's state, and with `measured` its last sample.
  void update_cell(std::int64_t run_id, std::size_t position, const CellResult& result,
                   bool measured);
  void finish(const Run& run);
  /// Stores these cells' `accepted` notes.
  void accept(std::int64_t run_id, const std::vector<CellResult>& cells);

  /// Adds these runs, or to a run that is here already the cells and repetitions that it lacks.
  /// Sets their ids, and returns how many cells each has brought. Stores nothing, and throws
  /// InputError, if one contradicts what is here.
  std::vector<std::size_t> merge(std::vector<Run>& runs);

  /// For those of these perftest tests that are here already: the run that holds each.
  std::map<std::uint64_t, std::int64_t> runs_by_fingerprint(
      const std::vector<std::uint64_t>& tests);
  /// Stores a new run, or with an id adds its cells to that one, and notes that it holds these
  /// tests. The samples come from `source`, so that they need never all be in memory.
  void add_perftest_run(Run& run, const std::vector<std::uint64_t>& tests,
                        const SampleSource& source);

  /// An id, a label (its latest run) or `latest`; `id:N` and `label:TEXT` say which. Throws
  /// InputError.
  std::int64_t find(const std::string& reference);
  /// Each run once; with no references, the latest.
  std::vector<std::int64_t> find_all(const std::vector<std::string>& references);
  Run load(std::int64_t id);
  /// Without its cells.
  Run load_metadata(std::int64_t id);
  /// What the run's cells ask for.
  std::vector<Cell> cells_of(std::int64_t id);
  /// Oldest first.
  std::vector<std::int64_t> run_ids();
  std::vector<RunListing> list();
  /// The runs that have all these tags, oldest first.
  std::vector<std::int64_t> runs_with_tags(const Facts& tags);

  /// No other call may be made while it lives.
  HistoryReader history_reader() { return HistoryReader(database_); }
  /// Does nothing if the database cannot be written: this is only a cache.
  void save_gate(const std::string& testbed, const SavedGate& gate);

 private:
  void insert_run(Run& run);
  void insert_scenarios(const Run& run);
  std::int64_t insert_cell(std::int64_t run_id, std::size_t position, const CellResult& result);
  /// Returns the position that it had.
  std::size_t remove_cell(std::int64_t run_id, const Cell& cell);
  std::size_t next_position(std::int64_t run_id);
  void store_accepted(std::int64_t run_id, const CellResult& result);
  std::size_t merge_into(std::int64_t id, const Run& incoming);

  Database database_;
};

}  // namespace rdmabench
