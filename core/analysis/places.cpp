#include "analysis/places.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/twins.hpp"
#include "base/text.hpp"

namespace rdmabench {
namespace {

/// More is better.
double speed_of(const CellResult& result) {
  const double figure = result.figures[judged_metric(result)].value_or(0);
  return result.cell.latency() ? -figure : figure;
}

/// The cells of one test, in all its places.
struct SameTest {
  const CellResult* fastest = nullptr;
  std::size_t count = 0;

  void add(const CellResult& result) {
    ++count;
    if (fastest == nullptr || speed_of(result) > speed_of(*fastest)) fastest = &result;
  }
};

/// A NIC may be slow just because its MTU is another, and one server's log may be missing.
Cell loosely(const Cell& cell) {
  Cell loose = without_labels(cell).without(kPathAxes);
  if (cell.memory(End::kServer) == Memory::kUnknown)
    loose[Axis::kServerMemory] = cell[Axis::kClientMemory];
  return loose;
}

/// How `result`'s place differs from `other`'s. Addresses are left out if there are names.
std::string distinction_text(const CellResult& result, const CellResult& other) {
  Place shown = differences(place_of(result), place_of(other));
  std::erase_if(shown, [](const auto& field) {
    return field.first.ends_with(place::kAddress) || field.first.ends_with(place::kGpuBus);
  });
  shown.merge(labels_of(result.cell));
  return place_text(shown.empty() ? differences(place_of(result), place_of(other)) : shown);
}

/// Each transport that is slower than another in the same test and place, with the fastest.
std::vector<PlacePair> pair_with_fastest_transports(const Run& run) {
  // perftest derives the other three from the transport.
  constexpr std::array kVarying{Axis::kTransport, Axis::kSrq, Axis::kInline, Axis::kCqMod};
  std::map<Cell, SameTest> tests;
  for (const CellResult& result : run.cells) {
    if (result.status == Status::kOk) tests[result.cell.without(kVarying)].add(result);
  }
  std::vector<PlacePair> pairs;
  for (const CellResult& result : run.cells) {
    if (result.status != Status::kOk) continue;
    const CellResult* fastest = tests.at(result.cell.without(kVarying)).fastest;
    if (fastest->cell.transport() != result.cell.transport()) pairs.push_back({&result, fastest});
  }
  return pairs;
}

std::string transport_text(const CellResult& result, const CellResult& /*other*/) {
  const std::string labels = place_text(labels_of(result.cell));
  return fmt::format("{}{}transport={}", labels, labels.empty() ? "" : " ",
                     value_text(Axis::kTransport, result.cell[Axis::kTransport]));
}

using Distinction = std::string (*)(const CellResult& result, const CellResult& other);

/// One gap for each slow place or transport, from the test that loads it most. The largest first.
std::vector<Finding> gap_of_each(const std::vector<PlacePair>& pairs, Distinction distinction) {
  const auto load = [](const Finding& gap) {
    return gap.subject->cell.latency() ? std::pair(0.0, -gap.gain_pct())
                                       : std::pair(gap.baseline.value_or(0), 0.0);
  };
  std::map<std::string, Finding> by_name;
  for (const auto& [subject, fastest] : pairs) {
    if (fastest == nullptr) continue;
    const Metric metric = std::max(judged_metric(*subject), judged_metric(*fastest));
    const Finding gap = compare_with_twin(
        *subject, fastest, metric,
        limits_of_loss(metric, subject->cell.kind(), kDefaultThresholdPct), false, Verdict::kGap);
    if (gap.verdict != Verdict::kGap) continue;
    // Its name must not depend on which other cell is the fastest.
    Finding& kept = by_name.try_emplace(distinction(*subject, *subject), gap).first->second;
    if (load(gap) > load(kept)) kept = gap;
  }
  std::vector<Finding> gaps;
  gaps.reserve(by_name.size());
  for (auto& entry : by_name) gaps.push_back(std::move(entry.second));
  std::ranges::stable_sort(gaps, {}, &Finding::gain_pct);
  return gaps;
}

void name_the_slow(const std::vector<PlacePair>& pairs, Distinction distinction,
                   std::vector<std::string>& notes) {
  constexpr std::size_t kMaxNamed = 8;
  const std::vector<Finding> gaps = gap_of_each(pairs, distinction);
  for (const Finding& gap : std::span(gaps).first(std::min(gaps.size(), kMaxNamed))) {
    const Cell& cell = gap.subject->cell;
    std::string faster = distinction(*gap.twin, *gap.subject);
    for (const Axis axis : kPathAxes) {
      if (gap.twin->cell[axis] != cell[axis])
        faster += fmt::format(" {}={}", info(axis).name, value_text(axis, gap.twin->cell[axis]));
    }
    notes.push_back(fmt::format("Slow: {} has {} {} against {} with {} ({:+.1f}%), in {}.",
                                distinction(*gap.subject, *gap.twin),
                                format_figure(gap.value.value_or(0)), gap.unit(),
                                format_figure(gap.baseline.value_or(0)), faster,
                                gap.change_pct.value_or(0), describe(without_labels(cell))));
  }
  if (gaps.size() > kMaxNamed)
    notes.push_back(fmt::format("Slow: {} more.", gaps.size() - kMaxNamed));
}

/// `client_nic or server_name`: the labels that the run's cells have.
std::string label_names(const std::set<Place>& places) {
  std::vector<std::string> names;
  for (const char* name : kPlaceFields) {
    if (std::ranges::any_of(places, [&](const Place& labels) { return labels.contains(name); }))
      names.emplace_back(name);
  }
  return joined(names, " or ");
}

}  // namespace

bool has_places(const Run& run) {
  return std::ranges::any_of(
      run.cells, [](const CellResult& result) { return !labels_of(result.cell).empty(); });
}

std::vector<PlacePair> pair_with_fastest_places(const Run& run) {
  std::map<Cell, SameTest> exact;
  std::map<Cell, SameTest> loose;
  for (const CellResult& result : run.cells) {
    if (result.status != Status::kOk) continue;
    exact[without_labels(result.cell)].add(result);
    loose[loosely(result.cell)].add(result);
  }
  std::vector<PlacePair> pairs;
  for (const CellResult& result : run.cells) {
    if (result.status != Status::kOk) {
      if (result.status == Status::kFailed && !labels_of(result.cell).empty())
        pairs.push_back({&result});
      continue;
    }
    const SameTest& same = exact.at(without_labels(result.cell));
    const CellResult* fastest =
        same.count > 1 ? same.fastest : loose.at(loosely(result.cell)).fastest;
    if (labels_of(fastest->cell) != labels_of(result.cell)) pairs.push_back({&result, fastest});
  }
  return pairs;
}

std::vector<std::string> place_notes(const Run& run) {
  if (run.source != RunSource::kPerftest) return {};
  std::vector<std::string> notes;
  std::set<Place> places;
  for (const CellResult& result : run.cells) places.insert(labels_of(result.cell));
  if (places.size() > 1) {
    notes.push_back(fmt::format(
        "Tests that differ in {} are kept apart; `rdmabench compare --by place` compares them.",
        label_names(places)));
    name_the_slow(pair_with_fastest_places(run), distinction_text, notes);
  }
  name_the_slow(pair_with_fastest_transports(run), transport_text, notes);
  return notes;
}

}  // namespace rdmabench
