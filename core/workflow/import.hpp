#pragma once

#include <functional>
#include <string>
#include <vector>

#include "import/options.hpp"

namespace rdmabench::workflow {

struct ImportedRun {
  Run run;                       ///< as stored, without its cells
  std::size_t new_cells = 0;     ///< 0 if the database had all of them
  std::size_t failed_cells = 0;  ///< of the new cells from perftest's logs
};

/// Stores the exports and perftest logs at `paths`: files, folders, or `-` for standard input. It
/// reads them all before it opens or creates the database, so one bad file stores nothing.
///
/// Once all is stored, `imported` is told of each run: those of exports, then those of perftest's
/// logs. Returns notes for the user, on what was left out or assumed. Throws InputError and
/// CannotRun.
std::vector<std::string> import_files(
    const std::string& database, const std::vector<std::string>& paths,
    const ImportOptions& options,
    const std::function<void(const ImportedRun&)>& imported = [](const ImportedRun& /*run*/) {});

}  // namespace rdmabench::workflow
