#include "workflow/accept.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "report/tables.hpp"

namespace rdmabench {
namespace {

ExitStatus accept_main(const Arguments& arguments) {
  workflow::AcceptOptions options;
  options.note = std::string(trimmed(to_utf8(arguments.text("note", options.note))));
  if (options.note.empty()) throw InputError("--note: say why the new figures are right");
  if (!arguments.operands().empty()) options.run = run_operand(arguments);
  if (arguments.has("testbed")) options.testbed = name_option(arguments, "testbed");
  options.where = arguments.all("where");
  Store store(database_path(arguments), Store::Access::kEdit);
  if (arguments.has("undo")) {
    const workflow::AcceptResult undone = workflow::undo_accept(store, options);
    print_result(fmt::format("{}: the old baseline holds again for {}.\n", run_heading(undone.run),
                             counted(undone.accepted_cells, "cell")));
    return ExitStatus::kOk;
  }
  const workflow::AcceptResult result = workflow::accept_run(store, options);

  const std::size_t unchanged = result.unchanged_cells;
  print_result(fmt::format("{}: a new baseline starts for {}.{}\n", run_heading(result.run),
                           counted(result.accepted_cells, "cell"),
                           unchanged == 0 ? ""
                                          : fmt::format(" The old baseline stays for {}.",
                                                        counted(unchanged, "unchanged cell"))));
  if (result.expect_rules_fail) {
    print_note(
        "Some \"expect\" rules still fail. Accepting does not change them; edit the scenario.");
  }
  return ExitStatus::kOk;
}

}  // namespace

Command accept_command() {
  return {"accept",
          "[RUN]",
          "Make a run's figures the new baseline for check",
          {{"note", "TEXT", "Why the new figures are right", 'm'},
           {"testbed", "TEXT", "Take this testbed's latest run (default: the latest run of all)"},
           kWhereOption,
           {"undo", "", "Take back what was accepted at RUN (default: the testbed's last accept)"},
           kDbOption},
          accept_main};
}

}  // namespace rdmabench
