#include "workflow/judge.hpp"

#include <algorithm>
#include <set>

#include "base/hash.hpp"

namespace rdmabench::workflow {
namespace {

/// Changes when a run is added, removed or edited, or the gate's method changes.
std::uint64_t history_hash_of(std::span<const HistoryEntry> entries) {
  std::uint64_t hash = Gate::kMethod;
  for (const HistoryEntry& entry : entries)
    hash = hash_combine(hash_combine(hash, static_cast<std::uint64_t>(entry.run)),
                        static_cast<std::uint64_t>(entry.revision));
  return hash;
}

struct GateReplay {
  Gate gate;
  std::optional<SavedGate> to_cache;
};

/// The gate after a testbed's first `count` runs. It starts from the cached state, provided that
/// the state covers no more than those runs and none of them has changed since.
GateReplay replay_gate(HistoryReader& reader, const std::string& testbed,
                       std::span<const HistoryEntry> entries, std::size_t count) {
  GateReplay replay;
  std::size_t done = 0;
  if (const auto saved = reader.saved_gate(testbed);
      saved && saved->runs <= count &&
      saved->history_hash == history_hash_of(entries.first(saved->runs))) {
    if (auto restored = Gate::deserialise(saved->state)) {
      replay.gate = std::move(*restored);
      done = saved->runs;
    }
  }
  for (const HistoryEntry& entry : entries.subspan(done, count - done))
    replay.gate.judge(reader.observations(entry.run));
  // The state worth keeping is the one just before the newest run, which `check` judges by default.
  if (done < count && count + 1 == entries.size())
    replay.to_cache = {count, history_hash_of(entries.first(count)), replay.gate.serialise()};
  return replay;
}

}  // namespace

JudgedRun judge_run(Store& store, std::int64_t id) {
  JudgedRun judged;
  std::optional<SavedGate> to_cache;
  {
    HistoryReader reader = store.history_reader();
    judged.run = reader.load(id);
    const std::vector<HistoryEntry> entries = reader.runs_of(judged.run.testbed);
    const auto earlier = static_cast<std::size_t>(
        std::ranges::find(entries, id, &HistoryEntry::run) - entries.begin());
    GateReplay replay = replay_gate(reader, judged.run.testbed, entries, earlier);
    judged.judgements = replay.gate.judge(reader.observations(id));
    if (earlier > 0) judged.previous = reader.load_metadata(entries[earlier - 1].run);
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
      const std::vector<HistoryEntry> entries = reader.runs_of(testbed);
      return entries.empty() ? std::nullopt
                             : replay_gate(reader, testbed, entries, entries.size() - 1).to_cache;
    }();
    if (to_cache) store.save_gate(testbed, *to_cache);
  }
}

}  // namespace rdmabench::workflow
