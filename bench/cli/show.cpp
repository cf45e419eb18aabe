#include "cli/command.hpp"
#include "workflow/export.hpp"

namespace rdmabench {
namespace {

ExitStatus show_main(const Arguments& arguments) {
  RunPrinter printer(format_option(arguments, {"text", "json", "jsonl", "csv"}));
  const workflow::CellFilter filter(arguments.all("where"));
  Store store(database_path(arguments), Store::Access::kRead);
  const std::int64_t id = store.runs().find(run_operand(arguments));
  printer.print(workflow::load_filtered_run(store, id, filter), store.ceilings_of(id));
  printer.finish();
  return ExitStatus::kOk;
}

}  // namespace

Command show_command() {
  return {"show",
          "[RUN]",
          "Print a run's environment and results",
          {kWhereOption, kResultFormatOption, kDbOption},
          show_main};
}

}  // namespace rdmabench
