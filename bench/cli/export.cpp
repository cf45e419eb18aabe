#include "cli/command.hpp"
#include "store/store.hpp"

namespace rdmabench {

Command export_command() {
  return {"export",
          "[RUN...]",
          "Print runs as JSON Lines, CSV or JSON (default: all runs)",
          {},
          [](const Arguments& arguments) {
            const std::string format = format_option(arguments, {"jsonl", "csv", "json"});
            Store store(database_path(arguments), Store::Access::kRead);
            const auto ids = arguments.operands().empty()
                                 ? store.runs().run_ids()
                                 : store.runs().find_all(arguments.operands());
            RunPrinter printer(format);
            for (const std::int64_t id : ids)
              store.load_in_parts(id, [&](const Run& part) { printer.print(part); });
            printer.finish();
            return ExitStatus::kOk;
          }};
}

}  // namespace rdmabench
