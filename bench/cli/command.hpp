#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/arguments.hpp"
#include "cli/common_options.hpp"
#include "cli/output.hpp"

/// A command parses its arguments, calls `core/workflow` and prints the result.
namespace rdmabench {

enum class ExitStatus {
  kOk = 0,
  kFinding = 1,  ///< a gap, a regression, a failed cell or a failed check
  kBadInput = 2,
  kCannotRun = 3,
};

struct Command {
  std::string_view name;
  std::string_view operands;  ///< as the help shows them: `[RUN...]`
  std::string_view summary;
  std::vector<Option> options;  ///< all that it uses, but for --help
  ExitStatus (*run)(const Arguments&);
  /// Replaces `run` for a command that parses its command line itself.
  ExitStatus (*run_unparsed)(const std::vector<std::string>&) = nullptr;
};

Command plan_command();
Command run_command();
Command serve_command();
Command perftest_command();
Command import_command();
Command runs_command();
Command show_command();
Command summary_command();
Command export_command();
Command compare_command();
Command check_command();
Command accept_command();
Command history_command();
Command label_command();
Command delete_command();
Command prune_command();
Command report_command();
Command doctor_command();
Command fleet_command();
Command schema_command();

}  // namespace rdmabench
