#pragma once

#include <string>
#include <vector>

#include "model/result.hpp"

/// The doctor's findings that a run has stored, each as one line of plain text:
/// `server gpu.peermem (fail): EVIDENCE. Remedy: COMMAND`.
namespace rdmabench {

/// Those that bear on a skipped or failed cell; or, with `gap`, on a GPU cell that is slower than
/// its twin. The most serious come first.
std::vector<std::string> findings_relevant_to(const Run& run, const CellResult& result, bool gap);

/// All that warn or fail, at both ends.
std::vector<std::string> stored_findings(const Run& run);

}  // namespace rdmabench
