#include "import/perftest/run_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "model/sample_accumulator.hpp"

namespace rdmabench {
namespace {

constexpr auto kUnknownMemory = static_cast<AxisValue>(Memory::kUnknown);

std::uint64_t hash_of_row(std::uint64_t seed, const LogRow& row) {
  seed = hash_combine(hash_combine(seed, row.size), row.iterations);
  for (const double figure : row.figures)
    seed = hash_combine(seed, std::bit_cast<std::uint64_t>(figure));
  return seed;
}

/// Axes by name, and only those that are set, so that a new axis changes no hash.
std::uint64_t hash_of_axes(std::uint64_t seed, const Cell& cell, std::span<const Axis> axes) {
  for (const Axis axis : axes) {
    if (cell[axis] != kUnset)
      seed = hash_combine(hash_text(seed, info(axis).name), static_cast<std::uint64_t>(cell[axis]));
  }
  return seed;
}

/// The same for a client's test, a one-sided server's copy of it, and either's --out_json.
std::uint64_t hash_of_last_row(const LoggedTest& test) {
  constexpr std::array kShown{Axis::kOp, Axis::kKind, Axis::kQps};
  return hash_of_row(hash_of_axes(0, test.setup->cell, kShown), test.rows.back());
}

std::uint64_t hash_of_options(const ImportOptions& options) {
  std::uint64_t seed =
      hash_text(hash_text(hash_text(0, options.label), options.testbed), options.started);
  for (const AxisInfo& row : all_axes()) seed = hash_of_axes(seed, options.axes, {&row.axis, 1});
  for (const Facts* facts : {&options.client, &options.server, &options.tags}) {
    for (const auto& [name, value] : *facts) seed = hash_text(hash_text(seed, name), value);
    seed = hash_combine(seed, facts->size());
  }
  return seed;
}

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

/// A fact on which the tests differ is kept as "several".
void merge_environment(Facts& into, const Facts& more) {
  for (const auto& [name, value] : more) {
    const auto [known, is_new] = into.try_emplace(name, value);
    if (!is_new && known->second != value) known->second = "several";
  }
}

std::string place_of(const LoggedTest& test) {
  return fmt::format("{}:{}", to_utf8(*test.file), test.line);
}

}  // namespace

PerftestRunBuilder::PerftestRunBuilder(PerftestLogs& logs, const ImportOptions& options)
    : logs_(logs), options_(options), options_hash_(hash_of_options(options)) {
  entries_.reserve(logs.tests.size());
  for (const LoggedTest& test : logs.tests)
    entries_.push_back({&test, nullptr, fingerprint_of(test, test.rows)});
  pair_by_addresses();
  pair_by_figures();
  std::erase_if(entries_, [](const Entry& entry) { return entry.test == nullptr; });
  drop_copies();
}

std::uint64_t PerftestRunBuilder::fingerprint_of(const LoggedTest& test,
                                                 std::span<const LogRow> rows) const {
  constexpr std::array kShared{Axis::kOp,     Axis::kKind,      Axis::kQps,           Axis::kMtu,
                               Axis::kTos,    Axis::kTransport, Axis::kBidirectional, Axis::kCqMod,
                               Axis::kConnect};
  const LogSetup& setup = *test.setup;
  std::uint64_t seed = hash_combine(options_hash_, test.local ^ test.remote);
  seed = hash_combine(hash_of_axes(seed, setup.cell, kShared),
                      static_cast<std::uint64_t>(setup.cell.memory(setup.end)));
  for (const LogRow& row : rows) seed = hash_of_row(seed, row);
  return test.error.empty() ? seed
                            : hash_combine(hash_text(seed, test.error),
                                           static_cast<std::uint64_t>(test.failed_size));
}

/// The two logs of a test mirror each other's QP numbers and PSNs.
void PerftestRunBuilder::pair_by_addresses() {
  std::unordered_map<std::uint64_t, Entry*> waiting;
  for (Entry& entry : entries_) {
    const LoggedTest& test = *entry.test;
    const std::uint64_t program =
        hash_of_axes(0, test.setup->cell, std::array{Axis::kOp, Axis::kKind});
    if (const auto mirror = waiting.extract(hash_combine(program ^ test.remote, test.local))) {
      Entry* client = mirror.mapped();
      Entry* server = &entry;
      if (client->test->setup->end == End::kServer) std::swap(client, server);
      client->other_end = std::exchange(server->test, nullptr);
    } else if (test.local != 0 && test.remote != 0 && test.local != test.remote) {
      waiting[hash_combine(program ^ test.local, test.remote)] = &entry;
    }
  }
}

/// Without addresses, a last row that equals a client's to the last digit is a copy of it.
void PerftestRunBuilder::pair_by_figures() {
  std::unordered_map<std::uint64_t, Entry*> by_last_row;
  const auto measured = [](const Entry& entry) {
    return entry.test != nullptr && !entry.test->rows.empty();
  };
  for (Entry& entry : entries_) {
    if (!measured(entry) || entry.test->setup->end != End::kClient) continue;
    Entry*& client = by_last_row[hash_of_last_row(*entry.test)];
    if (client == nullptr || client->test->setup->json) client = &entry;
  }
  for (Entry& entry : entries_) {
    if (!measured(entry)) continue;
    const LoggedTest& test = *entry.test;
    const auto client = by_last_row.find(hash_of_last_row(test));
    if (client == by_last_row.end() || client->second == &entry) continue;
    if (test.setup->json && !client->second->test->setup->json) {
      entry.test = nullptr;
    } else if (test.setup->end == End::kServer &&
               (test.local == 0 || client->second->test->local == 0)) {
      client->second->other_end = std::exchange(entry.test, nullptr);
    }
  }
}

void PerftestRunBuilder::drop_copies() {
  std::unordered_set<std::uint64_t> seen;
  std::ranges::stable_partition(entries_,
                                [](const Entry& entry) { return entry.other_end != nullptr; });
  std::erase_if(entries_, [&](const Entry& entry) {
    const LoggedTest& test = *entry.test;
    const bool is_new = seen.insert(entry.fingerprint).second;
    if (entry.other_end != nullptr)
      seen.insert(fingerprint_of(*entry.other_end, entry.other_end->rows));
    // The server of a read or an atomic latency test prints no table.
    const bool silent = test.setup->end == End::kServer && test.rows.empty() && test.error.empty();
    return !is_new || silent;
  });
}

std::vector<std::uint64_t> PerftestRunBuilder::fingerprints() const {
  std::vector<std::uint64_t> all(entries_.size());
  std::ranges::transform(entries_, all.begin(), &Entry::fingerprint);
  return all;
}

std::vector<std::uint64_t> PerftestRunBuilder::fingerprints_with_copies() const {
  std::vector<std::uint64_t> all = fingerprints();
  for (const auto& [test, other_end, fingerprint] : entries_) {
    if (other_end != nullptr) all.push_back(fingerprint_of(*other_end, other_end->rows));
    if (test->rows.size() > 1) all.push_back(fingerprint_of(*test, std::span(test->rows).last(1)));
  }
  std::ranges::sort(all);
  return all;
}

void PerftestRunBuilder::skip_imported(const std::map<std::uint64_t, std::int64_t>& known) {
  std::erase_if(entries_, [&](const Entry& entry) { return known.contains(entry.fingerprint); });
}

void PerftestRunBuilder::note_once(const LoggedTest& test, const std::string& text) {
  if (noted_.insert(text).second) logs_.note(fmt::format("{}: {}", place_of(test), text));
}

Cell PerftestRunBuilder::cell_of(const Entry& entry) {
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

std::size_t PerftestRunBuilder::position_of(Run& run, const Cell& cell, const LoggedTest& test) {
  const auto [found, is_new] = positions_.try_emplace(cell, run.cells.size());
  if (is_new) {
    CellResult& result = run.cells.emplace_back();
    result.cell = cell;
    for (const Axis axis : kPathAxes) result.effective[axis] = cell[axis];
    result.effective.mtu_unconfirmed = test.setup->mtu_unconfirmed;
    result.method = test.setup->method;
    result.method["log"] = place_of(test);
    row_ranges_.emplace_back();
    latency_.push_back(cell.latency());
  }
  return found->second;
}

void PerftestRunBuilder::add_rows(Run& run, const Entry& entry, const Cell& asked) {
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
        position = position_of(run, with_safe_defaults(cell, *entry.test->setup), *test);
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

void PerftestRunBuilder::add_failure(Run& run, const Entry& entry, const Cell& asked) {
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
  CellResult& result = run.cells[position_of(run, cell, test)];
  result.status = Status::kFailed;
  constexpr std::size_t kMaxReasonBytes = 1000;
  std::string reason = result.fault.text;
  if (reason.find(error) == std::string::npos && reason.size() < kMaxReasonBytes)
    reason.append(reason.empty() ? "" : ". Also: ").append(error);
  // A log has only perftest's words for what went wrong, so its codes are read from them.
  result.fault = fault_from_release_0_1(std::move(reason));
}

Run PerftestRunBuilder::build(const std::string& now) {
  Run run;
  run.source = RunSource::kPerftest;
  run.label = options_.label;
  run.testbed = options_.testbed;
  run.started = options_.started.empty() ? now : options_.started;
  std::uint64_t word = 0;
  std::vector<const Entry*> unfinished;
  for (const Entry& entry : entries_) {
    word += entry.fingerprint;
    add_rows(run, entry, cell_of(entry));
    if (!entry.test->error.empty() || entry.test->rows.empty()) unfinished.push_back(&entry);
    const bool client = entry.test->setup->end == End::kClient;
    merge_environment(client ? run.client : run.server, entry.test->setup->environment);
    if (entry.other_end != nullptr)
      merge_environment(run.server, entry.other_end->setup->environment);
  }
  run.uid = fmt::format("{:016x}@{}", word, run.started);
  options_.fill_environment(run);
  for (const Entry* entry : unfinished) add_failure(run, *entry, cell_of(*entry));

  constexpr double kWideSpread = 1.25;
  for (std::size_t position = 0; position < run.cells.size(); ++position) {
    CellResult& result = run.cells[position];
    SampleAccumulator summary;
    samples(position, [&](const Sample& sample) { summary.add(sample); });
    summary.write_to(result);
    const auto [min, max] = summary.range(judged_metric(result));
    if (row_ranges_[position].size() > 1 && max > kWideSpread * min) {
      logs_.note(
          fmt::format("{}: tests that range from {} to {} count as its repetitions; if they "
                      "are of different nodes or set-ups, import them one by one",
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
