#include "cli/judging.hpp"

#include <algorithm>
#include <set>

#include "base/hash.hpp"
#include "report/exports.hpp"
#include "report/verdicts.hpp"
#include "system/file.hpp"

namespace rdmabench {
namespace {

std::uint64_t history_hash_of(std::span<const HistoryEntry> entries) {
  std::uint64_t history_hash = Gate::kMethod;
  for (const HistoryEntry& entry : entries)
    history_hash = hash_combine(hash_combine(history_hash, static_cast<std::uint64_t>(entry.run)),
                                static_cast<std::uint64_t>(entry.revision));
  return history_hash;
}

struct Replay {
  Gate gate;
  std::optional<SavedGate> to_save;
};

/// The gate after the first `count` runs. It starts from the saved state if that has seen only some
/// of them, as they are now.
Replay replay(HistoryReader& source, const std::string& testbed,
              std::span<const HistoryEntry> entries, std::size_t count) {
  Replay replayed;
  std::size_t done = 0;
  if (const auto saved = source.saved_gate(testbed);
      saved && saved->runs <= count &&
      saved->history_hash == history_hash_of(entries.first(saved->runs))) {
    if (auto restored = Gate::deserialise(saved->state)) {
      replayed.gate = std::move(*restored);
      done = saved->runs;
    }
  }
  for (const HistoryEntry& entry : entries.subspan(done, count - done))
    replayed.gate.judge(source.observations(entry.run));
  if (done < count && count + 1 == entries.size())
    replayed.to_save = {count, history_hash_of(entries.first(count)), replayed.gate.serialise()};
  return replayed;
}

}  // namespace

JudgedRun judge_run(Store& store, std::int64_t id) {
  JudgedRun judged;
  std::optional<SavedGate> to_save;
  {
    HistoryReader source = store.history_reader();
    judged.run = source.load(id);
    const std::vector<HistoryEntry> entries = source.runs_of(judged.run.testbed);
    const auto before = static_cast<std::size_t>(
        std::ranges::find(entries, id, &HistoryEntry::run) - entries.begin());
    Replay replayed = replay(source, judged.run.testbed, entries, before);
    judged.judgements = replayed.gate.judge(source.observations(id));
    if (before > 0) judged.previous = source.load_metadata(entries[before - 1].run);
    to_save = std::move(replayed.to_save);
  }
  if (to_save) store.save_gate(judged.run.testbed, *to_save);
  return judged;
}

void advance_gates(Store& store, std::span<const Run> runs) {
  std::set<std::string> testbeds;
  for (const Run& run : runs) testbeds.insert(run.testbed);
  for (const std::string& testbed : testbeds) {
    const auto to_save = [&] {
      HistoryReader source = store.history_reader();
      const std::vector<HistoryEntry> entries = source.runs_of(testbed);
      return entries.empty() ? std::nullopt
                             : replay(source, testbed, entries, entries.size() - 1).to_save;
    }();
    if (to_save) store.save_gate(testbed, *to_save);
  }
}

History read_history(HistoryReader& reader, const std::map<std::int64_t, Cell>& configurations,
                     const std::string& testbed, std::size_t last, std::int64_t until) {
  std::vector<HistoryEntry> all = reader.runs_of(testbed);
  if (const auto end = std::ranges::find(all, until, &HistoryEntry::run); end != all.end())
    all.erase(end + 1, all.end());
  History history(configurations);
  for (const HistoryEntry& entry : std::span(all).last(std::min(last, all.size())))
    history.add(reader.load_metadata(entry.run), reader.observations(entry.run));
  return history;
}

Run without_details(Run run) {
  run.scenarios.clear();
  for (CellResult& result : run.cells) {
    result.samples = std::vector<Sample>();
    result.method.clear();
  }
  return run;
}

std::vector<std::int64_t> chosen_runs(Store& store, const Arguments& arguments) {
  if (!arguments.has("tag")) return store.find_all(arguments.operands());
  if (!arguments.operands().empty()) throw InputError("name runs or give --tag, not both");
  std::vector<std::int64_t> ids = store.runs_with_tags(tags_option(arguments));
  if (ids.empty()) throw InputError("--tag: no run has these tags; `rdmabench runs` lists them");
  return ids;
}

std::vector<Scenario> expected_scenarios(const Arguments& arguments) {
  std::vector<Scenario> scenarios;
  for (const std::string& path : arguments.all("expect")) {
    if (scenarios.emplace_back(parse_scenario(read_file(path), path)).expect.empty())
      throw InputError("--expect: " + path + " has no \"expect\" rules");
  }
  return scenarios;
}

std::size_t last_option(const Arguments& arguments) {
  const auto count = [](std::string_view text) {
    return static_cast<std::size_t>(parse_integer_between(text, 1, INT32_MAX));
  };
  return arguments.parsed("last", count).value_or(SIZE_MAX);
}

std::string assessment_format(const Arguments& arguments) {
  return format_option(arguments, {"text", "json", "markdown", "md", "junit"});
}

ExitStatus print_assessments(std::span<const Assessment> all, const Arguments& arguments) {
  const std::string format = assessment_format(arguments);
  if (format == "json") {
    print_result(findings_json(all));
  } else if (format == "junit") {
    print_result(assessments_junit(all));
  } else {
    print_result(
        (format == "text" ? assessments_text : assessments_markdown)(all, arguments.has("all")));
  }
  if (std::ranges::any_of(all, &Assessment::fails)) return ExitStatus::kFinding;
  // What judged nothing must not pass for clean.
  return std::ranges::all_of(all, &Assessment::judged_any) ? ExitStatus::kOk
                                                           : ExitStatus::kCannotRun;
}

}  // namespace rdmabench
