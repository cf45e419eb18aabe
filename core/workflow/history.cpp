#include "workflow/history.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/spelling.hpp"
#include "base/text.hpp"
#include "workflow/judge.hpp"

namespace rdmabench::workflow {
namespace {

Histories empty_histories(HistoryReader& reader) {
  return {{}, std::make_unique<std::map<std::int64_t, Cell>>(reader.configurations())};
}

void add_history(Histories& histories, HistoryReader& reader, std::span<const HistoryEntry> entries,
                 std::size_t last_runs) {
  History& history = histories.testbeds.emplace_back(*histories.configurations);
  for (const HistoryEntry& entry : entries.last(std::min(last_runs, entries.size())))
    history.add(reader.load_metadata(entry.run), reader.observations(entry.run, false));
}

Histories read_histories(HistoryReader reader, const HistoryOptions& options) {
  if (options.testbed) require_testbed(reader, *options.testbed);
  const std::vector<std::string> testbeds =
      options.testbed ? std::vector{*options.testbed} : reader.testbeds();
  Histories histories = empty_histories(reader);
  for (const std::string& testbed : testbeds) {
    const std::vector<HistoryEntry> entries = reader.runs_of(testbed);
    add_history(histories, reader, up_to_latest(entries), options.last_runs);
  }
  return histories;
}

Histories read_histories(HistoryReader reader, const std::vector<const Run*>& runs,
                         std::size_t last_runs) {
  Histories histories = empty_histories(reader);
  for (const Run* run : runs) {
    std::vector<HistoryEntry> entries = reader.runs_of(run->testbed);
    if (const auto last = std::ranges::find(entries, run->id, &HistoryEntry::run);
        last != entries.end())
      entries.erase(last + 1, entries.end());
    add_history(histories, reader, entries, last_runs);
  }
  return histories;
}

}  // namespace

void require_testbed(HistoryReader& reader, const std::string& testbed) {
  if (const std::vector<std::string> all = reader.testbeds();
      std::ranges::count(all, testbed) == 0) {
    throw InputError(
        fmt::format("--testbed: no run is on \"{}\"; {}", testbed, spelling_hint(testbed, all)));
  }
}

// Both functions end the read transaction before the analysis, which can take seconds and would
// block a run that is storing its results.

Histories load_histories(Store& store, const HistoryOptions& options) {
  Histories histories = read_histories(store.history_reader(), options);
  const auto unwanted = [&](const Cell& cell) {
    return !std::ranges::all_of(options.where,
                                [&](const Selector& selector) { return selector.matches(cell); });
  };
  for (History& history : histories.testbeds) {
    std::erase_if(history.trends, [&](const Trend& trend) { return unwanted(trend.cell); });
    for (Acceptance& acceptance : history.acceptances) std::erase_if(acceptance.cells, unwanted);
    std::erase_if(history.acceptances, [](const Acceptance& one) { return one.cells.empty(); });
    history.analyse();
  }
  if (!options.where.empty() && !histories.testbeds.empty()) {
    std::erase_if(histories.testbeds,
                  [](const History& history) { return history.trends.empty(); });
    if (histories.testbeds.empty())
      throw InputError("--where: this matches no cell that has figures");
  }
  return histories;
}

Histories load_histories_ending_at(Store& store, const std::vector<const Run*>& runs,
                                   std::size_t last_runs) {
  Histories histories = read_histories(store.history_reader(), runs, last_runs);
  for (History& history : histories.testbeds) history.analyse();
  return histories;
}

}  // namespace rdmabench::workflow
