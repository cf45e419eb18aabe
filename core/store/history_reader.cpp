#include "store/history_reader.hpp"

#include "base/hash.hpp"
#include "store/rows.hpp"

namespace rdmabench {

std::vector<std::string> HistoryReader::testbeds() {
  Cursor cursor =
      database_.query("SELECT testbed FROM runs GROUP BY testbed ORDER BY max(started), max(id)");
  std::vector<std::string> names;
  while (cursor.next_row()) names.push_back(cursor.text());
  return names;
}

std::vector<HistoryEntry> HistoryReader::runs_of(const std::string& testbed) {
  Cursor cursor = database_.query(
      "SELECT id, revision FROM runs WHERE testbed IS nullif(?, '') ORDER BY started, id",
      {testbed});
  std::vector<HistoryEntry> entries;
  while (cursor.next_row()) entries.push_back({cursor.number(), cursor.number()});
  return entries;
}

const Observation& HistoryReader::configuration_facts(std::int64_t configuration) {
  const auto [known, is_new] = configuration_facts_.try_emplace(configuration);
  if (is_new) {
    const Cell cell = read_configurations(database_, "id = ?", {configuration}).at(configuration);
    known->second.configuration = configuration;
    known->second.latency = cell.latency();
    // 48 bits, so that a double holds it exactly.
    known->second.path_group =
        static_cast<std::int64_t>(hash_text(0, identity_of(cell.without(kPathAxes))) >> 16U);
    known->second.path_unspecified = cell[Axis::kMtu] == kUnset || cell[Axis::kTos] == kUnset;
  }
  return known->second;
}

std::vector<Observation> HistoryReader::observations(std::int64_t run) {
  Cursor cursor = database_.query(
      "SELECT configuration_id, status, pending, accepted IS NOT NULL, typical, typical_p99 "
      "FROM cells WHERE run_id = ? ORDER BY position",
      {run});
  std::vector<Observation> all;
  while (cursor.next_row()) {
    Observation& cell = all.emplace_back(configuration_facts(cursor.number()));
    cell.status = parse_status(cursor.text());
    cell.pending = cursor.number() != 0;
    cell.accepted = cursor.number() != 0;
    cell.typical = cursor.real();
    cell.typical_p99 = cursor.real();
  }
  return all;
}

std::map<std::int64_t, Cell> HistoryReader::configurations() {
  return read_configurations(database_, "true", {});
}

Run HistoryReader::load_metadata(std::int64_t run) { return read_run(database_, run); }

Run HistoryReader::load(std::int64_t run) {
  Run loaded = load_metadata(run);
  loaded.cells = read_cells(database_, run);
  return loaded;
}

std::optional<SavedGate> HistoryReader::saved_gate(const std::string& testbed) {
  Cursor cursor =
      database_.query("SELECT runs, digest, state FROM gate_states WHERE testbed = ?", {testbed});
  if (!cursor.next_row()) return std::nullopt;
  return SavedGate{static_cast<std::size_t>(cursor.number()),
                   static_cast<std::uint64_t>(cursor.number()), cursor.text()};
}

}  // namespace rdmabench
