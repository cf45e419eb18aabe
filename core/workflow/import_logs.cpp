#include "workflow/import_logs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "analysis/places.hpp"

namespace rdmabench::workflow {
namespace {

/// Calls that follow each other within this time are taken for steps of one script.
constexpr std::chrono::hours kOneScript{1};

std::chrono::system_clock::time_point time_of(const std::string& stored) {
  std::tm utc{};
  strptime(stored.c_str(), "%Y-%m-%dT%H:%M:%SZ", &utc);
  return std::chrono::system_clock::from_time_t(timegm(&utc));
}

/// The testbed's last run that started no later than this, without its cells, if it is from logs.
std::optional<Run> previous_run(Store& store, const std::string& testbed,
                                const std::string& started) {
  RunFilter filter;
  filter.testbed = testbed;
  filter.before = format_timestamp(time_of(started) + std::chrono::seconds(1));
  const std::vector<std::int64_t> ids = store.runs().run_ids(filter);
  if (ids.empty()) return std::nullopt;
  Run run = store.load_metadata(ids.back());
  if (run.source != RunSource::kPerftest) return std::nullopt;
  return run;
}

/// The stored run that the new tests may join.
struct StoredRun {
  Run run;
  bool shares_tests = false;  ///< the call has some of its tests
  bool same_script = false;
};

/// The tests that the new ones must be told from. Calls that share no log may be about anything,
/// and a pod has a new name and address each time, so between those only another NIC counts.
void add_stored_tests(const StoredRun& stored, PlaceLabels& known) {
  for (const CellResult& result : stored.run.cells) {
    Place place = place_of(result);
    std::erase_if(place, [&](const auto& field) {
      return !stored.shares_tests && !is_nic_field(field.first);
    });
    known.add_test(result.cell, place);
  }
}

bool has_nic_label(const CellResult& result) {
  return std::ranges::any_of(labels_of(result.cell),
                             [](const auto& label) { return is_nic_field(label.first); });
}

/// Whether all cells of the earlier run are from other NICs than the run's first cell.
bool has_other_nic(const Run& run, const Run& earlier) {
  if (run.cells.empty()) return false;
  const Place labels = labels_of(run.cells[0].cell);
  return std::ranges::all_of(earlier.cells, [&](const CellResult& old) {
    return std::ranges::any_of(differences(labels, place_of(old)),
                               [](const auto& field) { return is_nic_field(field.first); });
  });
}

/// Whether the stored run has one of the new cells already. Within one script, the same test in
/// another place is another cell.
bool repeats_a_cell(const Run& run, const StoredRun& stored) {
  std::multimap<Cell, const CellResult*> by_test;
  for (const CellResult& old : stored.run.cells) by_test.emplace(without_labels(old.cell), &old);
  return std::ranges::any_of(run.cells, [&](const CellResult& result) {
    const auto [first, last] = by_test.equal_range(without_labels(result.cell));
    const Place labels = labels_of(result.cell);
    return std::any_of(first, last, [&](const auto& old) {
      return !stored.same_script || old.second->cell == result.cell ||
             differences(labels, place_of(*old.second)).empty();
    });
  });
}

/// Only a testbed or a start time shows that two calls are about the same node and night.
bool continues_loop_over_nics(const Run& run, const StoredRun& stored,
                              const ImportOptions& options) {
  const Run& earlier = stored.run;
  return stored.same_script && (!run.testbed.empty() || options.started == earlier.started) &&
         run.label == earlier.label && run.tags == earlier.tags &&
         std::ranges::any_of(run.cells, has_nic_label);
}

}  // namespace

std::vector<ImportedRun> store_logs(Store& store, PerftestRunBuilder& logs) {
  const ImportOptions& options = logs.options();
  TestMatcher& matcher = logs.matcher();
  const std::int64_t imported =
      matcher.skip_imported(store.runs_by_fingerprint(matcher.fingerprints()));
  if (matcher.tests().empty()) return {{store.load_metadata(imported), 0, 0}};

  const std::string started = options.started.empty()
                                  ? format_timestamp(std::chrono::system_clock::now())
                                  : options.started;
  const auto in_same_script = [&](const Run& run) {
    return time_of(started) - time_of(run.started) <= kOneScript;
  };
  PlaceLabels known;
  StoredRun stored;
  if (imported != 0) stored = {store.load(imported), true};
  if (const std::optional<Run> previous = previous_run(store, options.testbed, started)) {
    for (const Cell& cell : store.cells_of(previous->id)) known.add_earlier(labels_of(cell));
    if (imported == 0 && in_same_script(*previous)) stored = {store.load(previous->id)};
  }
  stored.same_script = stored.run.id != 0 && in_same_script(stored.run);
  if (stored.same_script) add_stored_tests(stored, known);

  Run run = logs.build(started, std::move(known));
  const ImportedRun counts{{}, run.cells.size(), count_cells(run).failed};
  const bool joins = (stored.shares_tests || continues_loop_over_nics(run, stored, options)) &&
                     !repeats_a_cell(run, stored);
  if (joins) run.id = stored.run.id;
  store.add_perftest_run(
      run, matcher.fingerprints_with_copies(),
      [&](std::size_t position, const SampleSink& sink) { logs.samples(position, sink); });

  if (joins) std::ranges::move(stored.run.cells, std::back_inserter(run.cells));
  if (!joins && stored.same_script && has_other_nic(run, stored.run)) {
    logs.logs().note(fmt::format(
        "Run {} is of another NIC, and `check` judges only the newest run. To have a node's NICs "
        "judged together, import them in one call, or with the same --testbed, --label and --tag.",
        stored.run.id));
  }
  for (std::string& note : place_notes(run)) logs.logs().note(std::move(note));
  return {{store.load_metadata(run.id), counts.new_cells, counts.failed_cells}};
}

}  // namespace rdmabench::workflow
