#include "store/history_reader.hpp"

#include <nlohmann/json.hpp>

#include "model/fleet_tags.hpp"
#include "model/json.hpp"
#include "model/method.hpp"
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
      "SELECT id, revision, started FROM runs WHERE testbed IS nullif(?, '') ORDER BY started, id",
      {testbed});
  std::vector<HistoryEntry> entries;
  while (cursor.next_row()) entries.push_back({cursor.number(), cursor.number(), cursor.text()});
  return entries;
}

std::map<std::int64_t, std::string> HistoryReader::fleet_tags() {
  Cursor cursor = database_.query(
      "SELECT runs.id, value FROM runs, json_each(runs.tags) WHERE key = ?", {kFleetTag});
  std::map<std::int64_t, std::string> tags;
  while (cursor.next_row()) {
    const std::int64_t id = cursor.number();
    tags[id] = cursor.text();
  }
  return tags;
}

std::int64_t HistoryReader::predecessor_of(const Cell& cell) {
  const Cell with_dmabuf = with_dmabuf_for_gpu(cell);
  if (with_dmabuf == cell) return 0;
  return database_
      .scalar("SELECT id FROM configurations WHERE identity = ?", {identity_of(with_dmabuf)})
      .value_or(0);
}

HistoryReader::Configuration& HistoryReader::configuration(std::int64_t id) {
  const auto [known, is_new] = configurations_.try_emplace(id);
  if (is_new) {
    const Cell& cell = known->second.cell = read_configurations(database_, "id = ?", {id}).at(id);
    Observation& blank = known->second.blank;
    blank.configuration = id;
    blank.cell = &cell;
    blank.predecessor = predecessor_of(cell);
  }
  return known->second;
}

Steadiness HistoryReader::steadiness(std::int64_t cell_id, const Cell& cell) {
  Cursor cursor = database_.query(
      "SELECT iif(?, lat_avg_us, bw_avg_gbps) AS figure FROM repetitions "
      "WHERE cell_id = ? AND figure IS NOT NULL",
      {std::int64_t{cell.latency() ? 1 : 0}, cell_id});
  std::vector<double> figures;
  while (cursor.next_row()) figures.push_back(cursor.real().value_or(0));
  return steadiness_of(std::move(figures), cell.latency());
}

std::vector<Observation> HistoryReader::observations(std::int64_t run, bool with_steadiness) {
  // The CPUs differ from night to night, and would make every method a new one.
  Cursor cursor = database_.query(
      "SELECT configuration_id, status, pending, accepted, typical, typical_p99, mtu, "
      "iif(ci95_pct > 0, id, NULL), "
      "iif(method <> '{}' AND json_valid(method), "
      "json_remove(method, '$.client_cpus', '$.server_cpus'), '') "
      "FROM cells WHERE run_id = ? ORDER BY position",
      {run});
  std::vector<Observation> all;
  while (cursor.next_row()) {
    Configuration& known = configuration(cursor.number());
    Observation& cell = all.emplace_back(known.blank);
    cell.status = parse_status(cursor.text());
    cell.pending = cursor.number() != 0;
    cell.accepted = cursor.text();
    cell.typical = cursor.real();
    cell.typical_p99 = cursor.real();
    cell.mtu = cursor.integer().value_or(kUnset);
    if (const auto repeated = cursor.integer(); repeated && with_steadiness)
      cell.steadiness = steadiness(*repeated, known.cell);
    if (std::string text = cursor.text(); text != known.method_text) {
      Facts entries = text.empty() ? Facts()
                                   : method::affecting_figure(
                                         known.cell, facts_from_json(parse_untrusted_json(text)));
      known.method = entries.empty() ? nullptr : std::make_shared<const Facts>(std::move(entries));
      known.method_text = std::move(text);
    }
    cell.method = known.method;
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

std::optional<GateOrigin> HistoryReader::gate_origin(const std::string& testbed) {
  Cursor cursor = database_.query(
      "SELECT last_run_id, last_started, state FROM gate_origins WHERE testbed = ?", {testbed});
  if (!cursor.next_row()) return std::nullopt;
  return GateOrigin{{cursor.number(), 0, cursor.text()}, cursor.text()};
}

}  // namespace rdmabench
