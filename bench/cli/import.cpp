#include "workflow/import.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "report/tables.hpp"
#include "scenario/matrix.hpp"

namespace rdmabench {
namespace {

ImportOptions import_options(const Arguments& arguments) {
  ImportOptions options;
  options.label = name_option(arguments, "label");
  options.testbed = name_option(arguments, "testbed");
  options.tags = tags_option(arguments);
  options.skip_damaged = arguments.has("skip-damaged");
  std::vector<std::string> keys = matrix_keys();
  std::ranges::copy(ImportOptions::keys(), std::back_inserter(keys));
  Matrix axes;
  for (const std::string& argument : arguments.all("set")) {
    const JsonNode assignment = parse_assignment("--set", argument);
    const std::string_view value =
        trimmed(std::string_view(argument).substr(argument.find('=') + 1));
    try {
      if (options.set(assignment.children.at(0).key, value)) continue;
    } catch (const InputError& error) {
      assignment.fail(error.what());
    }
    assignment.reject_unknown_keys(keys);
    axes.override_with(Matrix(assignment, parse_selected_value));
    if (axes.size() != 1) assignment.fail("give one value");
  }
  axes.for_each([&](const Cell& cell) { options.axes = cell; });
  return options;
}

void print_imported(const workflow::ImportedRun& imported) {
  const std::size_t cells = imported.new_cells;
  const std::size_t failed = imported.failed_cells;
  print_result(fmt::format("{}: {}{}\n", run_heading(imported.run),
                           cells == 0 ? "already here" : counted(cells, "cell") + " imported",
                           failed == 0 ? "" : fmt::format(", {} of them failed", failed)));
}

ExitStatus import_main(const Arguments& arguments) {
  if (arguments.operands().empty())
    throw InputError("name a file or a folder to import, or - for standard input");
  const ImportOptions options = import_options(arguments);
  for (const std::string& note : workflow::import_files(
           database_path(arguments), arguments.operands(), options, print_imported))
    print_note(note);
  return ExitStatus::kOk;
}

}  // namespace

Command import_command() {
  return {
      "import",
      "FILE...",
      "Store the results in perftest's logs or in files written by export",
      {{"label", "TEXT", "Give the imported runs this label"},
       {"testbed", "TEXT", "Give the imported runs this testbed"},
       {"tag", "KEY=VALUE", "Give the imported runs this tag; may be repeated"},
       {"set", "KEY=VALUE",
        "Supply what the files lack: an axis, started, unit, link_rate, gpu_pcie; may be repeated"},
       {"skip-damaged", "", "Leave out a log's damaged rows instead of refusing the log"},
       kDbOption},
      import_main};
}

}  // namespace rdmabench
