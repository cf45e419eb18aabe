#include "workflow/history.hpp"

#include "cli/judging.hpp"
#include "report/findings_json.hpp"
#include "report/trends.hpp"

namespace rdmabench {
namespace {

ExitStatus history_main(const Arguments& arguments) {
  refuse_operands(arguments);
  const bool json = format_option(arguments, {"text", "json"}) == "json";
  workflow::HistoryOptions options;
  options.last_runs = last_option(arguments);
  if (arguments.has("testbed")) options.testbed = name_option(arguments, "testbed");
  for (const std::string& argument : arguments.all("where"))
    options.where.push_back(parse_selector(parse_assignment("--where", argument)));
  Store store(database_path(arguments), Store::Access::kRead);
  const workflow::Histories histories = workflow::load_histories(store, options);

  const std::vector<History>& all = histories.testbeds;
  if (json) {
    print_result(history_json(all));
  } else if (all.empty()) {
    print_result("No runs yet.\n");
  } else {
    for (std::size_t i = 0; i < all.size(); ++i)
      print_result((i == 0 ? "" : "\n") + history_text(all[i], arguments.has("all")));
  }
  return ExitStatus::kOk;
}

}  // namespace

Command history_command() {
  return {"history",
          "",
          "Show trends, and the runs at which figures changed",
          {kLastOption,
           {"testbed", "TEXT", "Show only this testbed (default: all)"},
           kWhereOption,
           kAllRowsOption,
           kFormatOption,
           kDbOption},
          history_main};
}

}  // namespace rdmabench
