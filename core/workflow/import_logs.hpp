#pragma once

#include <vector>

#include "import/perftest/run_builder.hpp"
#include "store/store.hpp"
#include "workflow/import.hpp"

namespace rdmabench::workflow {

/// Stores the tests that the database does not have yet, and adds a note for each slow NIC, host or
/// GPU. The tests make a new run, except in two cases in which they are added to a stored one that
/// does not have them:
///
/// - The call also has tests that were imported before, into that run.
/// - A script imports a node's NICs one by one, and that run has the ones before.
std::vector<ImportedRun> store_logs(Store& store, PerftestRunBuilder& logs);

}  // namespace rdmabench::workflow
