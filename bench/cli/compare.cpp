#include "workflow/compare.hpp"

#include <fmt/format.h>

#include "base/spelling.hpp"
#include "base/text.hpp"
#include "cli/judging.hpp"

namespace rdmabench {
namespace {

/// `AXIS`, `AXIS=BASELINE` or `place`.
workflow::ComparedAxis parse_compared_axis(std::string_view text) {
  const auto equals = text.find('=');
  const std::string_view name = trimmed(text.substr(0, equals));
  workflow::ComparedAxis by;
  if (same_name(name, "place")) {
    if (equals != std::string_view::npos)
      throw InputError("place takes no value: each cell is compared with the fastest");
    by.place = true;
    return by;
  }
  if (same_name(name, "dscp")) {
    by.axis = Axis::kTos;
    if (equals != std::string_view::npos) by.baseline = parse_dscp_as_tos(text.substr(equals + 1));
    return by;
  }
  if (!same_name(name, "memory")) {
    by.axis = find_axis(name);
    if (!by.axis) {
      throw InputError(fmt::format("\"{}\" is not an axis; {}", printable(name),
                                   spelling_hint(name, matrix_keys())));
    }
  }
  if (equals != std::string_view::npos)
    by.baseline =
        parse_selected_value(by.axis.value_or(Axis::kClientMemory), text.substr(equals + 1));
  return by;
}

workflow::CompareOptions compare_options(const Arguments& arguments) {
  const std::vector<std::string>& runs = arguments.operands();
  if (runs.size() > 2)
    throw InputError(fmt::format("expected one run or two, not {}", runs.size()));
  if (runs.size() == 2 && (arguments.has("by") || arguments.has("expect")))
    throw InputError("--by and --expect compare cells within one run, so name only one");
  if (arguments.all("by").size() > 1) throw InputError("--by: compare along one axis at a time");

  workflow::CompareOptions options;
  if (!runs.empty()) options.run = to_utf8(runs.back());
  if (runs.size() == 2) options.baseline_run = to_utf8(runs.front());
  options.by = arguments.parsed("by", parse_compared_axis);
  options.where = arguments.all("where");
  options.limits = gap_limits(arguments);
  return options;
}

ExitStatus compare_main(const Arguments& arguments) {
  const AssessmentPrinter printer(arguments);
  const workflow::CompareOptions options = compare_options(arguments);
  Store store(database_path(arguments), Store::Access::kRead);
  return printer.print(workflow::compare(store, options).assessments);
}

}  // namespace

Command compare_command() {
  return {
      "compare",
      "[RUN [RUN]]",
      "Compare GPU with host memory in one run, or a second run with a first",
      {{"by", "AXIS[=VALUE]",
        "Compare the values of this axis; VALUE is the baseline. `place` compares NICs and hosts"},
       kThresholdOption,
       kWhereOption,
       kExpectOption,
       kAllRowsOption,
       kFindingFormatOption,
       kDbOption},
      compare_main};
}

}  // namespace rdmabench
