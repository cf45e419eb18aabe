#include "workflow/history.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace rdmabench::workflow {
namespace {

Histories empty_histories(HistoryReader& reader) {
  return {{}, std::make_unique<std::map<std::int64_t, Cell>>(reader.configurations())};
}

void add_history(Histories& histories, HistoryReader& reader, std::span<const HistoryEntry> entries,
                 std::size_t last_runs) {
  History& history = histories.testbeds.emplace_back(*histories.configurations);
  for (const HistoryEntry& entry : entries.last(std::min(last_runs, entries.size())))
    history.add(reader.load_metadata(entry.run), reader.observations(entry.run));
}

Histories read_histories(HistoryReader reader, const HistoryOptions& options) {
  std::vector<std::string> testbeds = reader.testbeds();
  if (const auto& wanted = options.testbed) {
    if (std::ranges::count(testbeds, *wanted) == 0) {
      throw InputError(fmt::format("--testbed: no run is on \"{}\"; {}", *wanted,
                                   spelling_hint(*wanted, testbeds)));
    }
    testbeds = {*wanted};
  }
  Histories histories = empty_histories(reader);
  for (const std::string& testbed : testbeds)
    add_history(histories, reader, reader.runs_of(testbed), options.last_runs);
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

// Both functions end the read transaction before the analysis, which can take seconds and would
// block a run that is storing its results.

Histories load_histories(Store& store, const HistoryOptions& options) {
  Histories histories = read_histories(store.history_reader(), options);
  for (History& history : histories.testbeds) {
    std::erase_if(history.trends, [&](const Trend& trend) {
      return !std::ranges::all_of(
          options.where, [&](const Selector& selector) { return selector.matches(trend.cell); });
    });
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
