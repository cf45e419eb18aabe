#include "cli/command.hpp"
#include "store/store.hpp"

namespace rdmabench {

Command show_command() {
  return {
      "show", "[RUN]", "Print a run's environment and results", {}, [](const Arguments& arguments) {
        const std::string format = format_option(arguments, {"text", "json", "jsonl", "csv"});
        Store store(database_path(arguments), Store::Access::kRead);
        const Run run = store.load(store.runs().find(run_operand(arguments)));
        RunPrinter printer(format);
        printer.print(run);
        printer.finish();
        return ExitStatus::kOk;
      }};
}

}  // namespace rdmabench
