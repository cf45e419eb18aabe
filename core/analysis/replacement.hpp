#pragma once

#include <map>
#include <span>
#include <vector>

#include "analysis/series.hpp"
#include "model/history_entry.hpp"

/// A cell's history goes by its axes. When one of them changes, as when a port falls back to a
/// smaller MTU, the cell would have no history just when it is needed. So it takes over the history
/// of the cell whose place it has taken.
namespace rdmabench {

using SeriesByCell = std::map<Cell, CellSeries>;

struct FoundSeries {
  CellSeries* series = nullptr;
  /// For a cell that starts afresh: the most similar one that the run lacks, if there is any.
  const Cell* nearest_absent = nullptr;
};

/// The series of each cell of a run, which are added to `known` where they are new.
std::vector<FoundSeries> find_series(SeriesByCell& known, std::span<const Observation> cells,
                                     RunNumber run);

/// The axes that differ, as `MTU: 4096 → 1024`.
std::vector<method::Change> axis_changes(const Cell& before, const Cell& after);

}  // namespace rdmabench
