#include "store/run_editor.hpp"

#include <fmt/format.h>

#include "store/rows.hpp"

namespace rdmabench {

void RunEditor::set_accepted(std::int64_t run_id, const CellResult& result) {
  database_.execute(
      "UPDATE cells SET accepted = nullif(?, '') WHERE run_id = ? AND configuration_id = "
      "(SELECT id FROM configurations WHERE identity = ?)",
      {result.accepted, run_id, identity_of(result.cell)});
}

void RunEditor::accept(std::int64_t run_id, const std::vector<CellResult>& cells) {
  Transaction transaction(database_, Transaction::Mode::kWrite);
  for (const CellResult& result : cells) set_accepted(run_id, result);
  transaction.commit();
}

void RunEditor::set_label(std::int64_t run_id, const std::string& label) {
  Transaction transaction(database_, Transaction::Mode::kWrite);
  database_.execute("UPDATE runs SET label = nullif(?, '') WHERE id = ?", {label, run_id});
  transaction.commit();
}

void RunEditor::remove(const std::vector<HistoryEntry>& runs,
                       const std::map<std::string, GateOrigin>& origins) {
  Transaction transaction(database_, Transaction::Mode::kWrite);
  for (const HistoryEntry& entry : runs) {
    if (database_.scalar("SELECT revision FROM runs WHERE id = ?", {entry.run}) != entry.revision) {
      throw CannotRun(
          fmt::format("another process is changing run {}; nothing was removed", entry.run));
    }
    database_.execute(
        "DELETE FROM gate_states WHERE testbed = (SELECT coalesce(testbed, '') FROM runs WHERE id "
        "= ?)",
        {entry.run});
    database_.execute("DELETE FROM runs WHERE id = ?", {entry.run});
  }
  for (const auto& [testbed, origin] : origins) {
    database_.execute("REPLACE INTO gate_origins VALUES (?, ?, ?, ?)",
                      {testbed, origin.last.run, origin.last.started, origin.state});
  }
  // Without the index, the foreign key would make each deleted configuration search all the cells.
  database_.run_script(
      "DELETE FROM gate_origins WHERE testbed NOT IN (SELECT coalesce(testbed, '') FROM runs);"
      "CREATE INDEX cells_by_configuration ON cells (configuration_id);"
      "DELETE FROM configurations WHERE id NOT IN (SELECT configuration_id FROM cells);"
      "DROP INDEX cells_by_configuration");
  transaction.commit();
}

void RunEditor::give_space_back() { database_.run_script("VACUUM"); }

}  // namespace rdmabench
