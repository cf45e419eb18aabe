#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/arguments.hpp"
#include "model/result.hpp"

namespace rdmabench {

enum class ExitStatus { kOk = 0, kFinding = 1, kBadInput = 2, kCannotRun = 3 };

struct Command {
  std::string_view name;
  std::string_view operands;  ///< as in the help
  std::string_view summary;
  std::vector<Option> options;  ///< beside those that every command takes
  ExitStatus (*run)(const Arguments&);
  /// In place of `run`, for a command that reads its own words.
  ExitStatus (*run_unparsed)(const std::vector<std::string>&) = nullptr;
};

Command plan_command();
Command run_command();
Command serve_command();
Command perftest_command();
Command import_command();
Command runs_command();
Command show_command();
Command export_command();
Command compare_command();
Command check_command();
Command accept_command();
Command history_command();
Command report_command();
Command doctor_command();
Command fleet_command();
Command schema_command();

/// Results go to standard output. Throws CannotRun if that cannot be written.
void print_result(std::string_view text);
/// Progress and logs go to standard error.
void print_progress(std::string_view text);
void print_note(const std::string& line);

std::string database_path(const Arguments& arguments);
/// The value of --format, which must be one of these. The first is the default.
std::string format_option(const Arguments& arguments, const std::vector<std::string>& formats);
/// The one RUN operand, or `latest`.
std::string run_operand(const Arguments& arguments);
void refuse_operands(const Arguments& arguments);
/// The value of --label or --testbed as valid text.
std::string name_option(const Arguments& arguments, std::string_view option);
/// Those given with --tag.
Facts tags_option(const Arguments& arguments);
double threshold_option(const Arguments& arguments);

/// The scenario files among the operands, with --set and --where applied.
Run planned_run(const Arguments& arguments);

constexpr Option kSetOption{"set", "KEY=VALUE",
                            "Replace an axis or a key of \"run\"; may be repeated"};
constexpr Option kWhereOption{"where", "KEY=VALUE",
                              "Keep only the cells that match; may be repeated"};
constexpr Option kThresholdOption{"threshold", "PERCENT",
                                  "Worse by more than this is a gap (default 10)"};

/// Prints runs as `text`, `json`, `jsonl` or `csv`, one after another.
class RunPrinter {
 public:
  explicit RunPrinter(std::string format);
  void print(const Run& run);
  void finish() const;

 private:
  std::string format_;
  bool first_row_ = true;
};

}  // namespace rdmabench
