#pragma once

#include <string>
#include <vector>

#include "import/options.hpp"

namespace rdmabench::workflow {

struct ImportedRun {
  Run run;                       ///< as stored, without its cells
  std::size_t new_cells = 0;     ///< 0 if the database had all of them
  std::size_t failed_cells = 0;  ///< of the new cells from perftest's logs
};

struct ImportResult {
  std::vector<ImportedRun> runs;   ///< those of exports, then one for all of perftest's logs
  std::vector<std::string> notes;  ///< for the user: what was left out or assumed
};

/// Stores the exports and perftest logs at `paths`: files, folders, or `-` for standard input. It
/// reads them all before it opens or creates the database, so one bad file stores nothing. Throws
/// InputError and CannotRun.
ImportResult import_files(const std::string& database, const std::vector<std::string>& paths,
                          const ImportOptions& options);

}  // namespace rdmabench::workflow
