#include "workflow/check.hpp"

#include "cli/judging.hpp"

namespace rdmabench {
namespace {

ExitStatus check_main(const Arguments& arguments) {
  const AssessmentPrinter printer(arguments);
  const workflow::CheckOptions options{run_selection(arguments), arguments.has("all-testbeds"),
                                       expect_option(arguments)};
  Store store(database_path(arguments), Store::Access::kRead);
  return printer.print(workflow::check(store, options).assessments);
}

}  // namespace

Command check_command() {
  return {"check",
          "[RUN...]",
          "Check a run against its \"expect\" rules and against earlier runs",
          {kExpectOption,
           kTaggedOption,
           {"all-testbeds", "", "Check each testbed's newest run, and list the failures first"},
           kAllRowsOption,
           kFindingFormatOption,
           kDbOption},
          check_main};
}

}  // namespace rdmabench
