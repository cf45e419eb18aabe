#include "store/store.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "store/migrate.hpp"
#include "store/rows.hpp"

namespace rdmabench {
namespace {

using Mode = Transaction::Mode;

std::string usable_path(const std::string& path, Store::Access access) {
  if (access == Store::Access::kRead && ::access(path.c_str(), F_OK) != 0) {
    throw InputError(
        fmt::format("there is no database at {}; name one with --db or RDMABENCH_DB", path));
  }
  return path;
}

bool same_outcome(const CellResult& a, const CellResult& b) {
  return a.status == b.status && a.pending == b.pending && main_figures(a) == main_figures(b);
}

/// Release 0.1.0 stored a row's unknown axes among its extra fields, in the cell without them. This
/// returns that stored cell, if `incoming` is the same row imported again.
const CellResult* stored_without_unknown_axes(const CellResult& incoming,
                                              const std::vector<CellResult>& stored) {
  if (incoming.cell.unknown_axes.empty()) return nullptr;
  const auto found = std::ranges::find_if(stored, [&](const CellResult& old) {
    if (!same_outcome(old, incoming)) return false;
    Cell cell = old.cell;
    for (const auto& field : old.extra) {
      if (incoming.cell.unknown_axes.contains(field.first)) cell.unknown_axes.insert(field);
    }
    return cell == incoming.cell;
  });
  return found == stored.end() ? nullptr : &*found;
}

}  // namespace

Store::Store(const std::string& path, Access access)
    : database_(usable_path(path, access), access == Access::kWrite) {
  // The journal stays a rollback journal: WAL does not work on NFS.
  try {
    migrate(database_);
  } catch (const CannotRun&) {
    if (access == Access::kWrite) throw;
    // An older release's file may be read-only, as in an archive. It must still be readable.
    database_.switch_to_temporary_copy();
    migrate(database_);
    database_.run_script("PRAGMA query_only = ON");  // a change to the copy would be lost
  }
  if (access == Access::kWrite) {
    Transaction proof(database_, Mode::kWrite);
    database_.run_script(fmt::format("PRAGMA user_version = {}", migrations().size()));
    proof.commit();
  }
}

void Store::insert_scenarios(const Run& run) {
  for (std::size_t position = 0; position < run.scenarios.size(); ++position) {
    database_.insert("scenarios", scenario_row(run.id, position, run.scenarios[position]));
  }
}

void Store::insert_run(Run& run) {
  run.id = database_.insert("runs", run_row(run));
  insert_scenarios(run);
  for (std::size_t position = 0; position < run.cells.size(); ++position) {
    insert_cell(run.id, position, run.cells[position]);
  }
}

std::int64_t Store::insert_cell(std::int64_t run_id, std::size_t position,
                                const CellResult& result) {
  const auto known = database_.scalar("SELECT id FROM configurations WHERE identity = ?",
                                      {identity_of(result.cell)});
  SqlRow row = cell_row(result);
  row.emplace_back("run_id", run_id);
  row.emplace_back("position", static_cast<std::int64_t>(position));
  row.emplace_back(
      "configuration_id",
      known ? *known : database_.insert("configurations", configuration_row(result.cell)));
  const std::int64_t id = database_.insert("cells", row);
  for (std::size_t i = 0; i < result.samples.size(); ++i) {
    database_.insert("repetitions", repetition_row(id, i + 1, result.samples[i]));
  }
  return id;
}

/// Cells that someone has deleted by hand leave gaps in the positions.
std::size_t Store::next_position(std::int64_t run_id) {
  return static_cast<std::size_t>(
      database_.scalar("SELECT max(position) + 1 FROM cells WHERE run_id = ?", {run_id})
          .value_or(0));
}

void Store::add(Run& run) {
  Transaction transaction(database_, Mode::kWrite);
  insert_run(run);
  transaction.commit();
}

void Store::update_cell(std::int64_t run_id, std::size_t position, const CellResult& result,
                        bool measured) {
  Transaction transaction(database_, Mode::kWrite);
  const auto id = database_.scalar("SELECT id FROM cells WHERE run_id = ? AND position = ?",
                                   {run_id, static_cast<std::int64_t>(position)});
  const auto expected = static_cast<std::int64_t>(result.samples.size()) - (measured ? 1 : 0);
  if (!id ||
      database_.scalar("SELECT count(*) FROM repetitions WHERE cell_id = ?", {*id}) != expected) {
    throw CannotRun(
        fmt::format("another process is changing run {}; is it being resumed twice?", run_id));
  }
  database_.update("cells", *id, cell_row(result));
  if (measured)
    database_.insert("repetitions",
                     repetition_row(*id, result.samples.size(), result.samples.back()));
  transaction.commit();
}

void Store::finish(const Run& run) {
  database_.update("runs", run.id, {{"finished", run.finished}});
}

std::size_t Store::merge_into(std::int64_t id, const Run& incoming) {
  Run run = read_run(database_, id);
  const std::vector<CellResult> cells = read_cells(database_, id);
  std::map<Cell, std::size_t> positions;
  for (const CellResult& result : cells) positions.emplace(result.cell, positions.size());
  std::size_t next = next_position(id);

  std::size_t added = 0;
  for (const CellResult& result : incoming.cells) {
    const auto found = positions.find(result.cell);
    std::size_t position = next;
    const CellResult* old = nullptr;
    if (found == positions.end()) {
      old = stored_without_unknown_axes(result, cells);
      position = old != nullptr ? remove_cell(id, old->cell) : next++;
    } else if (const CellResult& ours = cells[found->second];
               same_outcome(ours, result) || is_continuation(result, ours)) {
      if (ours.accepted.empty() && !result.accepted.empty()) editor().set_accepted(id, result);
      continue;
    } else if (is_continuation(ours, result)) {
      position = remove_cell(id, result.cell);
    } else {
      throw InputError(fmt::format(
          "run {} is in {} already, with another result for {}; nothing was imported. If it is a "
          "different run, give it another name or start time",
          run.name(), database_.path(), describe(result.cell)));
    }
    insert_cell(id, position, result);
    if (old != nullptr && result.accepted.empty() && !old->accepted.empty()) {
      CellResult with_note = result;
      with_note.accepted = old->accepted;
      editor().set_accepted(id, with_note);
    }
    ++added;
  }
  if (run.scenarios.empty()) {
    run.scenarios = incoming.scenarios;
    insert_scenarios(run);
  }
  if (incoming.finished > run.finished)
    database_.update("runs", id, {{"finished", incoming.finished}});
  return added;
}

std::vector<std::size_t> Store::merge(std::vector<Run>& runs) {
  Transaction transaction(database_, Mode::kWrite);
  std::vector<std::size_t> added;
  for (Run& run : runs) {
    if (const auto id = database_.scalar("SELECT id FROM runs WHERE uid = ?", {run.uid})) {
      run.id = *id;
      added.push_back(merge_into(*id, run));
    } else {
      insert_run(run);
      added.push_back(run.cells.size());
    }
  }
  transaction.commit();
  return added;
}

std::size_t Store::remove_cell(std::int64_t run_id, const Cell& cell) {
  const std::string which =
      " FROM cells WHERE run_id = ? AND configuration_id = "
      "(SELECT id FROM configurations WHERE identity = ?)";
  const std::vector<SqlValue> parameters{run_id, identity_of(cell)};
  const auto position = database_.scalar("SELECT position" + which, parameters);
  database_.execute("DELETE" + which, parameters);
  return static_cast<std::size_t>(position.value_or(0));
}

std::map<std::uint64_t, std::int64_t> Store::runs_by_fingerprint(
    const std::vector<std::uint64_t>& tests) {
  const Transaction snapshot(database_, Mode::kRead);
  std::map<std::uint64_t, std::int64_t> runs;
  for (const std::uint64_t test : tests) {
    if (const auto id = database_.scalar("SELECT run_id FROM logged_tests WHERE fingerprint = ?",
                                         {static_cast<std::int64_t>(test)})) {
      runs[test] = *id;
    }
  }
  return runs;
}

void Store::add_perftest_run(Run& run, const std::vector<std::uint64_t>& tests,
                             const SampleSource& source) {
  Transaction transaction(database_, Mode::kWrite);
  if (run.id == 0) run.id = database_.insert("runs", run_row(run));
  const std::size_t first = next_position(run.id);
  for (std::size_t position = 0; position < run.cells.size(); ++position) {
    const std::int64_t id = insert_cell(run.id, first + position, run.cells[position]);
    std::size_t number = 0;
    source(position, [&](const Sample& sample) {
      database_.insert("repetitions", repetition_row(id, ++number, sample));
    });
  }
  for (const std::uint64_t test : tests) {
    database_.execute("INSERT OR IGNORE INTO logged_tests VALUES (?, ?)",
                      {static_cast<std::int64_t>(test), run.id});
  }
  transaction.commit();
}

Run Store::load(std::int64_t id) { return history_reader().load(id); }

Run Store::load_metadata(std::int64_t id) { return read_run(database_, id); }

std::vector<Cell> Store::cells_of(std::int64_t id) {
  std::vector<Cell> cells;
  for (const auto& entry : read_configurations(
           database_, "id IN (SELECT configuration_id FROM cells WHERE run_id = ?)", {id}))
    cells.push_back(entry.second);
  return cells;
}

void Store::save_gate(const std::string& testbed, const SavedGate& gate) {
  try {
    database_.execute("REPLACE INTO gate_states VALUES (?, ?, ?, ?)",
                      {testbed, static_cast<std::int64_t>(gate.runs),
                       static_cast<std::int64_t>(gate.history_hash), gate.state});
  } catch (const CannotRun&) {
    return;
  }
}

}  // namespace rdmabench
