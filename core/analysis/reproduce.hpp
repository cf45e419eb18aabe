#pragma once

#include <string>

#include "analysis/finding.hpp"

namespace rdmabench {

/// A shell command that measures the finding's cell again, and its twin if the run has both and one
/// command can run them. Empty if any command would measure something else.
std::string reproduce_command(const Assessment& assessment, const Finding& finding);

/// If there is no command, a sentence that says why. Otherwise, sentences on what the command needs
/// of the server and what it assumes, or an empty string if there is nothing to add.
std::string reproduce_note(const Assessment& assessment, const Finding& finding);

}  // namespace rdmabench
