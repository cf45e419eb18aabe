#pragma once

#include <vector>

#include "import/perftest/run_builder.hpp"
#include "store/store.hpp"
#include "workflow/import.hpp"

namespace rdmabench::workflow {

/// Stores the tests that the database does not have yet. If some of the others were imported
/// before, the new tests are added to that run, unless one of them is a cell that the run has
/// already. In every other case they make a new run.
std::vector<ImportedRun> store_logs(Store& store, PerftestRunBuilder& logs);

}  // namespace rdmabench::workflow
