#include "workflow/report.hpp"

#include "cli/judging.hpp"

namespace rdmabench {
namespace {

ExitStatus report_main(const Arguments& arguments) {
  workflow::ReportOptions options;
  options.directory = arguments.text("out");
  if (options.directory.empty()) throw InputError("say where the report goes, with --out DIR");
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
          {{"out", "DIR", "The directory for index.html and the plots", 'o'},
           kThresholdOption,
           kExpectOption,
           kTaggedOption,
           kLastOption,
           kDbOption},
          report_main};
}

}  // namespace rdmabench
