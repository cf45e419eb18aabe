#include "cli/judging.hpp"

#include <algorithm>

#include "report/findings_json.hpp"
#include "report/verdicts.hpp"
#include "workflow/scenario_lookup.hpp"

namespace rdmabench {

workflow::RunSelection run_selection(const Arguments& arguments) {
  return {arguments.operands(), tags_option(arguments)};
}

std::vector<Scenario> expect_option(const Arguments& arguments) {
  std::vector<Scenario> scenarios;
  for (const std::string& path : arguments.all("expect")) {
    if (scenarios.emplace_back(workflow::load_scenario(path)).expect.empty())
      throw InputError("--expect: " + path + " has no \"expect\" rules");
  }
  return scenarios;
}

workflow::GapLimits gap_limits(const Arguments& arguments) {
  return {threshold_option(arguments), expect_option(arguments)};
}

std::size_t last_option(const Arguments& arguments) {
  const auto count = [](std::string_view text) {
    return static_cast<std::size_t>(parse_integer_between(text, 1, INT32_MAX));
  };
  return arguments.parsed("last", count).value_or(SIZE_MAX);
}

AssessmentPrinter::AssessmentPrinter(const Arguments& arguments)
    : format_(format_option(arguments, {"text", "json", "markdown", "md", "junit"})),
      every_row_(arguments.has("all")) {}

ExitStatus AssessmentPrinter::print(std::span<const Assessment> all) const {
  if (format_ == "json") {
    print_result(findings_json(all));
  } else if (format_ == "junit") {
    print_result(assessments_junit(all));
  } else {
    print_result((format_ == "text" ? assessments_text : assessments_markdown)(all, every_row_));
  }
  if (std::ranges::any_of(all, &Assessment::fails)) return ExitStatus::kFinding;
  // A run that had no figure to judge must not look as if it had passed.
  return std::ranges::all_of(all, &Assessment::judged_any) ? ExitStatus::kOk
                                                           : ExitStatus::kCannotRun;
}

}  // namespace rdmabench
