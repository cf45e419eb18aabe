#include "workflow/report.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/judging.hpp"

namespace rdmabench {
namespace {

constexpr const char* kDefaultDirectory = "rdmabench-report";

/// Plots have one axis for the memory of both ends. A name that is no axis of a scenario may still
/// be that of an imported one.
std::string plot_axis(const std::string& typed) {
  const std::string_view name = trimmed(typed);
  const std::optional<Axis> axis = same_name(name, "dscp") ? Axis::kTos : find_axis(name);
  if (same_name(name, "memory") || (axis && std::ranges::count(kMemoryAxes, *axis) != 0))
    return "memory";
  return std::string(axis ? info(*axis).name : name);
}

ExitStatus report_main(const Arguments& arguments) {
  workflow::ReportOptions options;
  options.directory = arguments.has("out") ? arguments.text("out") : kDefaultDirectory;
  if (options.directory.empty()) throw InputError("--out: the directory's name is empty");
  options.where = arguments.all("where");
  for (const std::string& name : arguments.all("by")) options.plot_axes.push_back(plot_axis(name));
  options.runs = run_selection(arguments);
  options.limits = gap_limits(arguments);
  options.last_runs = last_option(arguments);
  Store store(database_path(arguments), Store::Access::kRead);
  const workflow::ReportResult result = workflow::report(store, options);
  for (const std::string& note : result.notes) print_note(note);
  print_result(result.page + "\n");
  return ExitStatus::kOk;
}

}  // namespace

Command report_command() {
  return {"report",
          "[RUN...]",
          "Write an HTML report and PNG plots",
          {{"out", "DIR", "The directory for index.html and the plots (default: rdmabench-report)",
            'o'},
           {"by", "AXIS", "Draw a plot with this axis along x first; may be repeated"},
           {"where", "KEY=VALUE", "Summarise and plot only the cells that match; may be repeated"},
           kThresholdOption,
           kExpectOption,
           kTaggedOption,
           kLastOption,
           kDbOption},
          report_main};
}

}  // namespace rdmabench
