#include "import/perftest/run_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "model/sample_accumulator.hpp"

namespace rdmabench {
namespace {

constexpr auto kUnknownMemory = static_cast<AxisValue>(Memory::kUnknown);

/// In a send or ping-pong test, each end prints its own figures. A server's row that agrees with
/// one of the client's is not counted as another repetition.
bool agrees_with_any(const LogRow& row, const std::vector<LogRow>& others) {
  constexpr double kAgreement = 0.004;
  const std::size_t main = row.figures[0] > 0 ? 0 : 2;
  const std::size_t recent = std::min<std::size_t>(others.size(), 4096);
  return std::ranges::any_of(std::span(others).last(recent), [&](const LogRow& other) {
    return other.size == row.size &&
           std::abs(other.figures[main] - row.figures[main]) <= kAgreement * row.figures[main];
  });
}

/// Gives unset axes their defaults. Some stay unknown, because perftest's default has changed
/// between releases or only one end prints the value; those are filled only if the command line was
/// seen.
Cell with_safe_defaults(Cell cell, const LogSetup& setup) {
  std::vector<Axis> unknown;
  const auto unknown_unless_shown = [&](Axis axis, bool matters) {
    if (matters && cell[axis] == kUnset && !setup.command_seen) unknown.push_back(axis);
  };
  unknown_unless_shown(Axis::kQps, true);
  unknown_unless_shown(Axis::kConnect, true);
  unknown_unless_shown(Axis::kTxDepth, !cell.latency());
  unknown_unless_shown(Axis::kCqMod, !cell.latency());
  unknown_unless_shown(Axis::kInline, !cell.fetches());
  unknown_unless_shown(Axis::kRelaxedOrdering, true);
  if (setup.method.contains("transport")) unknown.push_back(Axis::kTransport);
  if (cell[Axis::kSize] == kUnset) unknown.push_back(Axis::kSize);
  if (cell[Axis::kImmediate] == kUnset) cell[Axis::kImmediate] = 0;
  return with_defaults(cell).without(unknown);
}

void merge_environment(Facts& into, const Facts& more) {
  for (const auto& [name, value] : more) {
    const auto [known, is_new] = into.try_emplace(name, value);
    if (!is_new && known->second != value) known->second = kSeveral;
  }
}

bool is_unfinished(const MatchedTest& entry) {
  return !entry.test->error.empty() || entry.test->rows.empty();
}

std::string origin_of(const LoggedTest& test) {
  return fmt::format("{}:{}", to_utf8(*test.file), test.line);
}

}  // namespace

PerftestRunBuilder::PerftestRunBuilder(PerftestLogs& logs, const ImportOptions& options)
    : logs_(logs), options_(options), matcher_(logs, options) {}

void PerftestRunBuilder::note_once(const LoggedTest& test, const std::string& text) {
  if (noted_.insert(text).second) logs_.note(fmt::format("{}: {}", origin_of(test), text));
}

Cell PerftestRunBuilder::cell_of(const MatchedTest& entry) {
  const LogSetup& setup = *entry.test->setup;
  Cell cell = setup.cell;
  for (const AxisInfo& row : all_axes()) {
    const bool ours = row.axis == memory_axis(setup.end);
    const bool theirs = row.axis == memory_axis(other(setup.end));
    bool presumed = ours && setup.memory_presumed;
    if (theirs && entry.other_end != nullptr && cell[row.axis] == kUnset) {
      const LogSetup& peer = *entry.other_end->setup;
      cell[row.axis] = peer.cell[memory_axis(peer.end)];
      presumed = peer.memory_presumed;
    }
    const AxisValue given = row.axis == Axis::kSize ? kUnset : options_.axes[row.axis];
    if (given != kUnset && (cell[row.axis] == kUnset || presumed)) cell[row.axis] = given;
    if (given != kUnset && given != cell[row.axis]) {
      note_once(*entry.test, fmt::format("the log says {} is {}, and that outranks --set", row.name,
                                         value_text(row.axis, cell[row.axis])));
    }
    if ((ours || theirs) && cell[row.axis] == kUnset) cell[row.axis] = kUnknownMemory;
  }
  if (const std::string asked = fact(setup.method, "asked_mtu"); !asked.empty()) {
    note_once(*entry.test, fmt::format("the command asked for MTU {}, and the test ran with {}",
                                       asked, value_text(Axis::kMtu, cell[Axis::kMtu])));
  }
  return cell;
}

std::map<Place, Place> PerftestRunBuilder::choose_labels(PlaceLabels labels) {
  for (const MatchedTest& entry : matcher_.tests()) {
    const Place place = entry.place();
    Cell cell = cell_of(entry);
    const auto add = [&](AxisValue size) {
      if (std::exchange(cell[Axis::kSize], size) != size || size == kUnset)
        labels.add_test(cell, place);
    };
    for (const LoggedTest* test : {entry.test, entry.other_end}) {
      if (test == nullptr) continue;
      for (const LogRow& row : test->rows) add(row.size);
    }
    // A failure may be stored without its size.
    if (is_unfinished(entry))
      std::ranges::for_each(std::array{entry.test->failed_size, kUnset}, add);
  }
  return labels.choose();
}

std::size_t PerftestRunBuilder::position_of(Run& run, const Cell& cell, const MatchedTest& entry,
                                            const LoggedTest& test) {
  const auto [found, is_new] = positions_.try_emplace(cell, run.cells.size());
  if (is_new) {
    CellResult& result = run.cells.emplace_back();
    result.cell = cell;
    for (const Axis axis : kPathAxes) result.effective[axis] = cell[axis];
    result.effective.mtu_unconfirmed = test.setup->mtu_unconfirmed;
    result.method["log"] = origin_of(test);
    row_ranges_.emplace_back();
    latency_.push_back(cell.latency());
  }
  Facts& method = run.cells[found->second].method;
  method.insert(test.setup->method.begin(), test.setup->method.end());
  method.merge(entry.place());
  return found->second;
}

void PerftestRunBuilder::add_rows(Run& run, const MatchedTest& entry, const Cell& asked) {
  std::uint32_t size = 0;
  std::size_t position = 0;
  for (const LoggedTest* test : {entry.test, entry.other_end}) {
    if (test == nullptr) continue;
    for (const LogRow& row : test->rows) {
      if (test == entry.other_end && agrees_with_any(row, entry.test->rows)) continue;
      if (std::exchange(size, row.size) != row.size) {
        measured_.insert(asked);
        Cell cell = asked;
        cell[Axis::kSize] = size;
        position = position_of(run, with_safe_defaults(cell, *entry.test->setup), entry, *test);
      }
      std::vector<RowRange>& ranges = row_ranges_[position];
      if (&row != test->rows.data() && !ranges.empty() &&
          ranges.back().first + ranges.back().count == &row) {
        ++ranges.back().count;
      } else {
        ranges.push_back({&row, 1});
      }
    }
  }
}

void PerftestRunBuilder::add_failure(Run& run, const MatchedTest& entry, const Cell& asked) {
  const LoggedTest& test = *entry.test;
  std::string error = test.error;
  const bool empty =
      test.rows.empty() && (entry.other_end == nullptr || entry.other_end->rows.empty());
  if (error.empty() && empty && entry.other_end != nullptr) error = entry.other_end->error;
  // Where two ends share a terminal, one's banner has no table after it.
  if (error.empty() && (!empty || measured_.contains(asked))) return;
  if (error.empty()) error = "the log ends before the test's result";
  Cell cell = asked;
  cell[Axis::kSize] = test.failed_size;
  cell = with_safe_defaults(cell, *test.setup);
  // A cell has one status. If another test gave this cell figures, the failure is stored in a
  // separate cell that has no size.
  if (const auto known = positions_.find(cell);
      known != positions_.end() && !row_ranges_[known->second].empty()) {
    error = fmt::format("at {}: {}", format_size(cell[Axis::kSize]), error);
    cell[Axis::kSize] = kUnset;
  }
  CellResult& result = run.cells[position_of(run, cell, entry, test)];
  result.status = Status::kFailed;
  constexpr std::size_t kMaxReasonBytes = 1000;
  std::string reason = result.fault.text;
  if (reason.find(error) == std::string::npos && reason.size() < kMaxReasonBytes)
    reason.append(reason.empty() ? "" : ". Also: ").append(error);
  // A log has only perftest's words for what went wrong, so its codes are read from them.
  result.fault = fault_from_release_0_1(std::move(reason));
}

Run PerftestRunBuilder::build(const std::string& now, PlaceLabels known) {
  Run run;
  run.source = RunSource::kPerftest;
  run.label = options_.label;
  run.testbed = options_.testbed;
  run.started = options_.started.empty() ? now : options_.started;
  const std::map<Place, Place> labels = choose_labels(std::move(known));
  const auto labelled_cell = [&](const MatchedTest& entry) {
    return with_labels(cell_of(entry), labels.at(entry.place()));
  };
  std::vector<const MatchedTest*> unfinished;
  for (const MatchedTest& entry : matcher_.tests()) {
    add_rows(run, entry, labelled_cell(entry));
    if (is_unfinished(entry)) unfinished.push_back(&entry);
    const bool client = entry.test->setup->end == End::kClient;
    merge_environment(client ? run.client : run.server, entry.test->setup->environment);
    if (entry.other_end != nullptr)
      merge_environment(run.server, entry.other_end->setup->environment);
  }
  run.uid = fmt::format("{:016x}@{}", matcher_.hash(), run.started);
  // A later call may add other NICs to the run, so a NIC that is a label is no fact of the whole
  // run.
  for (const auto& entry : labels) {
    if (entry.second.contains("client_nic")) run.client.erase("device");
    if (entry.second.contains("server_nic")) run.server.erase("device");
  }
  options_.fill_environment(run);
  for (const MatchedTest* entry : unfinished) add_failure(run, *entry, labelled_cell(*entry));

  constexpr double kWideSpread = 1.25;
  for (std::size_t position = 0; position < run.cells.size(); ++position) {
    CellResult& result = run.cells[position];
    SampleAccumulator summary;
    samples(position, [&](const Sample& sample) { summary.add(sample); });
    summary.write_to(result);
    const auto [min, max] = summary.range(judged_metric(result));
    if (row_ranges_[position].size() > 1 && max > kWideSpread * min) {
      logs_.note(
          fmt::format("{}: tests that range from {} to {} count as its repetitions, since the "
                      "logs show no difference between them; if they are of different NICs, nodes "
                      "or set-ups, import them one by one, each with its own --testbed",
                      describe(result.cell), format_figure(min), format_figure(max)));
    }
  }
  return run;
}

void PerftestRunBuilder::samples(std::size_t position, const SampleSink& sink) const {
  for (const auto& [first, count] : row_ranges_[position]) {
    for (const LogRow& row : std::span(first, count)) sink(row.sample(latency_[position]));
  }
}

}  // namespace rdmabench
