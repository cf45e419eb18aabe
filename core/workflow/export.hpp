#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "model/ceilings.hpp"
#include "store/store.hpp"
#include "workflow/cell_filter.hpp"

/// These functions leave out a run that has no matching cell, and throw InputError if that is every
/// run.
namespace rdmabench::workflow {

/// The run with only its matching cells.
Run load_filtered_run(Store& store, std::int64_t id, const CellFilter& filter);

/// Gets a run with its next few matching cells, and the ceilings of the whole run.
using FilteredRunSink = std::function<void(const Run&, const RunCeilings&)>;

/// For any number of runs, of any size.
void read_filtered_runs(Store& store, const std::vector<std::int64_t>& ids,
                        const CellFilter& filter, const FilteredRunSink& take);

struct PrometheusExport {
  std::string text;
  std::vector<std::string> notes;  ///< for the user: the named runs that were left out
};

/// The figures of each testbed's newest run, and the verdicts of `check` on it. If runs are named,
/// only those are considered.
PrometheusExport export_for_prometheus(Store& store, const std::vector<std::string>& names,
                                       const CellFilter& filter);

}  // namespace rdmabench::workflow
