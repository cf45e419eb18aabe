#pragma once

#include <span>
#include <vector>

#include "cli/command.hpp"
#include "workflow/compare.hpp"
#include "workflow/selection.hpp"

/// The options and the output that `compare`, `check`, `history` and `report` share.
namespace rdmabench {

constexpr Option kThresholdOption{"threshold", "PERCENT",
                                  "Report a cell that is worse by more than this (default 10)"};
constexpr Option kExpectOption{
    "expect", "SCENARIO",
    "Use this file's \"expect\" rules instead of the run's own; may be repeated"};
constexpr Option kTaggedOption{"tag", "KEY=VALUE",
                               "Take every run with this tag instead of RUN; may be repeated"};
constexpr Option kAllRowsOption{"all", "", "List every row, including those that are fine"};
constexpr Option kFindingFormatOption{"format", "FORMAT",
                                      "Print as text (the default), json, markdown or junit"};
constexpr Option kLastOption{"last", "N", "Use only a testbed's last N runs (default: all)"};

/// The RUN operands and --tag.
workflow::RunSelection run_selection(const Arguments& arguments);
/// The files given with --expect. Each must have `expect` rules.
std::vector<Scenario> expect_option(const Arguments& arguments);
/// --threshold and --expect.
workflow::GapLimits gap_limits(const Arguments& arguments);
/// The value of --last, or SIZE_MAX.
std::size_t last_option(const Arguments& arguments);

/// Prints the findings of `compare` and `check`. Make it first, so that a wrong --format is refused
/// before any work is done.
class AssessmentPrinter {
 public:
  explicit AssessmentPrinter(const Arguments& arguments);
  /// Returns the exit status that the findings call for.
  [[nodiscard]] ExitStatus print(std::span<const Assessment> all) const;

 private:
  std::string format_;
  bool every_row_;
};

}  // namespace rdmabench
