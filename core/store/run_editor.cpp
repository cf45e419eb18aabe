#include "store/run_editor.hpp"

#include "store/rows.hpp"

namespace rdmabench {

void RunEditor::set_accepted(std::int64_t run_id, const CellResult& result) {
  database_.execute(
      "UPDATE cells SET accepted = ? WHERE run_id = ? AND configuration_id = "
      "(SELECT id FROM configurations WHERE identity = ?)",
      {result.accepted, run_id, identity_of(result.cell)});
}

void RunEditor::accept(std::int64_t run_id, const std::vector<CellResult>& cells) {
  Transaction transaction(database_, Transaction::Mode::kWrite);
  for (const CellResult& result : cells) set_accepted(run_id, result);
  transaction.commit();
}

}  // namespace rdmabench
