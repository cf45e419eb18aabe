#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/judging.hpp"
#include "report/exports.hpp"
#include "report/trends.hpp"

namespace rdmabench {
namespace {

ExitStatus show_history(const Arguments& arguments) {
  refuse_operands(arguments);
  const bool json = format_option(arguments, {"text", "json"}) == "json";
  const std::size_t last = last_option(arguments);
  std::vector<Selector> selectors;
  for (const std::string& argument : arguments.all("where"))
    selectors.push_back(parse_selector(parse_assignment("--where", argument)));

  Store store(database_path(arguments), Store::Access::kRead);
  std::map<std::int64_t, Cell> configurations;
  std::vector<History> all;
  {
    HistoryReader reader = store.history_reader();
    std::vector<std::string> testbeds = reader.testbeds();
    if (const std::string wanted = name_option(arguments, "testbed"); arguments.has("testbed")) {
      if (std::ranges::count(testbeds, wanted) == 0)
        throw InputError(fmt::format("--testbed: no run is on \"{}\"; {}", wanted,
                                     spelling_hint(wanted, testbeds)));
      testbeds = {wanted};
    }
    configurations = reader.configurations();
    for (const std::string& testbed : testbeds)
      all.push_back(read_history(reader, configurations, testbed, last));
  }
  for (History& history : all) {
    std::erase_if(history.trends, [&](const Trend& trend) {
      return !std::ranges::all_of(
          selectors, [&](const Selector& selector) { return selector.matches(trend.cell); });
    });
    history.analyse();
  }
  if (!selectors.empty() &&
      std::erase_if(all, [](const History& history) { return history.trends.empty(); }) > 0 &&
      all.empty())
    throw InputError("--where: this matches no cell that has figures");

  if (json) print_result(history_json(all));
  if (!json && all.empty()) print_result("No runs yet.\n");
  for (std::size_t i = 0; !json && i < all.size(); ++i)
    print_result((i == 0 ? "" : "\n") + history_text(all[i], arguments.has("all")));
  return ExitStatus::kOk;
}

}  // namespace

Command history_command() {
  return {"history",
          "",
          "Show trends, and the runs at which figures changed",
          {kLastOption,
           {"testbed", "TEXT", "Only this testbed (default: each)"},
           kWhereOption,
           kAllRowsOption},
          show_history};
}

}  // namespace rdmabench
