#include <fmt/format.h>

#include <algorithm>

#include "base/spelling.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "report/exports.hpp"
#include "report/tables.hpp"
#include "store/store.hpp"

namespace rdmabench {
namespace {

RunFilter run_filter_options(const Arguments& arguments) {
  RunFilter filter;
  if (arguments.has("testbed")) filter.testbed = name_option(arguments, "testbed");
  filter.tags = tags_option(arguments);
  filter.since = arguments.parsed("since", parse_timestamp);
  filter.before = arguments.parsed("before", parse_timestamp);
  return filter;
}

std::string why_no_run_is_listed(Store& store, const RunFilter& filter) {
  const std::vector<std::string> testbeds = store.history_reader().testbeds();
  if (testbeds.empty()) return "No runs yet.";
  if (filter.testbed && std::ranges::count(testbeds, *filter.testbed) == 0) {
    return printable(fmt::format("No run matches: none is on \"{}\"; {}", *filter.testbed,
                                 spelling_hint(*filter.testbed, testbeds)));
  }
  if (filter.since && filter.before && *filter.since >= *filter.before)
    return "No run matches: --since is not earlier than --before.";
  return "No run matches these filters.";
}

ExitStatus runs_main(const Arguments& arguments) {
  refuse_operands(arguments);
  const bool json = format_option(arguments, {"text", "json"}) == "json";
  const RunFilter filter = run_filter_options(arguments);
  Store store(database_path(arguments), Store::Access::kRead);
  const std::vector<RunListing> listings = store.runs().list(filter);
  if (json) {
    if (listings.empty()) print_note(why_no_run_is_listed(store, filter));
    print_result(runs_json(listings));
  } else {
    print_result(listings.empty() ? why_no_run_is_listed(store, filter) + "\n"
                                  : runs_table(listings).text());
  }
  return ExitStatus::kOk;
}

}  // namespace

Command runs_command() {
  return {"runs",
          "",
          "List the stored runs, oldest first",
          {{"testbed", "TEXT", "Only the runs on this testbed"},
           {"tag", "KEY=VALUE", "Only the runs with this tag; may be repeated"},
           {"since", "DATE", "Only the runs that started on this date (UTC) or later"},
           {"before", "DATE", "Only the runs that started before this date (UTC)"},
           kFormatOption,
           kDbOption},
          runs_main};
}

}  // namespace rdmabench
