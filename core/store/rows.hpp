#pragma once

#include <cstdint>
#include <vector>

#include "model/result.hpp"
#include "store/sqlite.hpp"

/// The model as rows of the tables, and back. The caller holds the transaction.
namespace rdmabench {

SqlRow run_row(const Run& run);
SqlRow scenario_row(std::int64_t run_id, std::size_t position, const ScenarioRecord& scenario);
SqlRow configuration_row(const Cell& cell);
/// The caller adds `run_id`, `position` and `configuration_id`.
SqlRow cell_row(const CellResult& result);
SqlRow repetition_row(std::int64_t cell_id, std::size_t number, const Sample& sample);

/// The text by which the database recognises the same cell in different runs. It lists only the
/// axes that are not at their defaults, so adding an axis changes no existing identity.
std::string identity_of(const Cell& cell);

/// A run without its cells.
Run read_run(Database& database, std::int64_t id);
std::vector<CellResult> read_cells(Database& database, std::int64_t run_id);
/// The configurations that meet an SQL condition, by id.
std::map<std::int64_t, Cell> read_configurations(Database& database, const std::string& condition,
                                                 const std::vector<SqlValue>& parameters);

}  // namespace rdmabench
