#include "workflow/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/expectations.hpp"
#include "base/hash.hpp"
#include "model/future_date.hpp"

namespace rdmabench::workflow {
namespace {

/// Changes when a run is added, removed or edited, or the gate's method changes.
std::uint64_t history_hash_of(const GateInput& input, std::size_t count) {
  std::uint64_t hash = hash_combine(
      Gate::kMethod, static_cast<std::uint64_t>(input.origin ? input.origin->last.run : 0));
  for (const HistoryEntry& entry : std::span(input.entries).first(count))
    hash = hash_combine(hash_combine(hash, static_cast<std::uint64_t>(entry.run)),
                        static_cast<std::uint64_t>(entry.revision));
  return hash;
}

Gate gate_at_origin(const GateInput& input) {
  if (!input.origin) return {};
  if (auto gate = Gate::deserialise(input.origin->state)) return std::move(*gate);
  throw InputError(fmt::format(
      "what the gate has kept of the pruned runs on \"{}\" is damaged; restore the database, or "
      "delete that testbed's row from the table gate_origins to go on without them",
      input.testbed));
}

struct GateReplay {
  Gate gate;
  std::optional<SavedGate> to_cache;
};

/// Starts from the cached state, provided that it covers no more than the first `count` entries
/// and none of them has changed since.
GateReplay replay_from_cache(HistoryReader& reader, const GateInput& input, std::size_t count) {
  std::optional<Gate> gate;
  const auto saved = reader.saved_gate(input.testbed);
  if (saved && saved->runs <= count && saved->history_hash == history_hash_of(input, saved->runs))
    gate = Gate::deserialise(saved->state);
  const std::size_t done = gate && saved ? saved->runs : 0;
  GateReplay replay{gate ? std::move(*gate) : gate_at_origin(input), {}};
  for (const HistoryEntry& entry : std::span(input.entries).subspan(done, count - done))
    replay.gate.judge(reader.load_metadata(entry.run), reader.observations(entry.run, true));
  // The state worth keeping is the one just before the latest run, which `check` judges by default.
  if (done < count && count + 1 == up_to_latest(input.entries).size())
    replay.to_cache = {count, history_hash_of(input, count), replay.gate.serialise()};
  return replay;
}

}  // namespace

bool fails_check(const JudgedRun& judged) {
  return gate_assessment(judged.run, judged.gate, judged.judgements,
                         expectation_findings(judged.run, {}))
      .fails();
}

std::span<const HistoryEntry> up_to_latest(std::span<const HistoryEntry> entries) {
  const auto future =
      std::ranges::upper_bound(entries, latest_plausible_start(), {}, &HistoryEntry::started);
  return future == entries.begin() ? entries : std::span(entries.begin(), future);
}

GateInput read_gate_input(HistoryReader& reader, const std::string& testbed) {
  GateInput input{testbed, reader.gate_origin(testbed), reader.runs_of(testbed)};
  if (const auto& origin = input.origin) {
    // A run that was imported after its time had been pruned has come too late to count.
    std::erase_if(input.entries, [&](const HistoryEntry& entry) {
      return std::tie(entry.started, entry.run) < std::tie(origin->last.started, origin->last.run);
    });
  }
  return input;
}

Gate replay_gate(HistoryReader& reader, const GateInput& input, std::size_t count) {
  return replay_from_cache(reader, input, count).gate;
}

JudgedRun judge_entry(HistoryReader& reader, const GateInput& input, std::size_t index, Gate gate) {
  const std::int64_t id = input.entries.at(index).run;
  JudgedRun judged{reader.load(id), {}, std::move(gate), {}};
  judged.judgements = judged.gate.judge(judged.run, reader.observations(id, true));
  if (index > 0) judged.previous = reader.load_metadata(input.entries[index - 1].run);
  return judged;
}

JudgedRun judge_run(Store& store, std::int64_t id) {
  JudgedRun judged;
  std::optional<SavedGate> to_cache;
  {
    HistoryReader reader = store.history_reader();
    GateInput input = read_gate_input(reader, reader.load_metadata(id).testbed);
    const auto place = [&] {
      return static_cast<std::size_t>(std::ranges::find(input.entries, id, &HistoryEntry::run) -
                                      input.entries.begin());
    };
    // A run from before the origin is judged against those of its time that are there.
    if (place() == input.entries.size()) input = {input.testbed, {}, reader.runs_of(input.testbed)};
    GateReplay replay = replay_from_cache(reader, input, place());
    judged = judge_entry(reader, input, place(), std::move(replay.gate));
    to_cache = std::move(replay.to_cache);
  }
  if (to_cache) store.save_gate(judged.run.testbed, *to_cache);
  return judged;
}

void update_gate_cache(Store& store, std::span<const Run> runs) {
  std::set<std::string> testbeds;
  for (const Run& run : runs) testbeds.insert(run.testbed);
  for (const std::string& testbed : testbeds) {
    const auto to_cache = [&] {
      HistoryReader reader = store.history_reader();
      const GateInput input = read_gate_input(reader, testbed);
      const std::size_t count = up_to_latest(input.entries).size();
      return count == 0 ? std::nullopt : replay_from_cache(reader, input, count - 1).to_cache;
    }();
    if (to_cache) store.save_gate(testbed, *to_cache);
  }
}

}  // namespace rdmabench::workflow
