#include "cli/command.hpp"
#include "report/exports.hpp"
#include "report/tables.hpp"
#include "store/store.hpp"

namespace rdmabench {

Command runs_command() {
  return {"runs", "", "List the stored runs, oldest first", {}, [](const Arguments& arguments) {
            refuse_operands(arguments);
            const bool json = format_option(arguments, {"text", "json"}) == "json";
            const auto listings =
                Store(database_path(arguments), Store::Access::kRead).runs().list();
            print_result(json               ? runs_json(listings)
                         : listings.empty() ? "No runs yet.\n"
                                            : runs_table(listings).text());
            return ExitStatus::kOk;
          }};
}

}  // namespace rdmabench
