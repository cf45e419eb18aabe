#include "analysis/gate.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "analysis/baseline_check.hpp"
#include "analysis/figure_verdicts.hpp"
#include "model/statistics.hpp"

namespace rdmabench {
namespace {

/// Six decimals keep the saved state short.
double level_of(double figure, const Cell& cell) {
  return std::round(1e6 * std::log(figure)) / (cell.latency() ? 1e6 : -1e6);
}

std::vector<method::Change> changes_since_baseline(const Series& series, const Observation& cell) {
  std::vector<method::Change> changes;
  if (series.replaced_cell) {
    changes = axis_changes(*series.replaced_cell, *cell.cell);
  } else if (series.mtu != cell.mtu && series.mtu != kUnset && cell.mtu != kUnset) {
    changes.push_back({"MTU", std::to_string(series.mtu), std::to_string(cell.mtu),
                       method::ChangeKind::kDataPath});
  }
  for (method::Change& change : method_changes(series.method, cell.method)) {
    if (std::ranges::count(changes, change.name, &method::Change::name) == 0)
      changes.push_back(std::move(change));
  }
  return changes;
}

/// A figure may fall because a new release drives the NIC in another way. That is no regression, so
/// the baseline moves to the new level. Its figures are kept, so that the next run is judged in
/// full. This never ends a regression or a suspicion that is open, nor excuses a loss that would
/// fail at once.
void follow_upgrade(FigureTest& test) {
  const std::vector<method::Change>& changes = test.judgement->method_changes;
  const auto from_upgrade = [](const method::Change& change) {
    return change.kind == method::ChangeKind::kUpgrade;
  };
  if (changes.empty() || !std::ranges::all_of(changes, from_upgrade) ||
      test.series->stage != Series::Stage::kNormal || test.loss < kMainLimits.min_change ||
      test.loss > kImmediateLoss) {
    return;
  }
  test.series->shift(test.departure, 0);
  test.departure = test.loss = 0;
  test.judgement->baseline_moved = true;
}

/// Judges a cell that has no figure. One that has had figures is missing until it has one again, or
/// the user accepts its absence.
void judge_absence(const Observation& cell, bool path_lost, RunNumber run, CellSeries& both,
                   Judgement& judgement) {
  Series& series = both.main;
  judgement.baseline_runs = series.baseline.size();
  if (!cell.accepted.empty()) {
    series = both.tail = {};
    series.stage = Series::Stage::kAcceptedMissing;
    judgement.verdict = Verdict::kOk;
    return;
  }
  const bool expected = (cell.status == Status::kFailed || path_lost) &&
                        series.stage != Series::Stage::kAcceptedMissing;
  if (cell.pending || expected || !series.baseline.empty()) {
    if (series.missing_since == 0) series.missing_since = run;
    judgement.verdict = Verdict::kMissing;
    judgement.onset = series.onset_at(series.missing_since);
  }
  if (!series.baseline.empty())
    judgement.baseline = std::exp((cell.cell->latency() ? 1 : -1) * median(series.baseline));
}

}  // namespace

void Gate::add_run(const Run& run) {
  RunStamp stamp{run.id, run.name(), run.started, {}};
  const std::array facts{&run.client, &run.server, &run.tags};
  const auto last = runs_.find(run_);
  for (std::size_t i = 0; i < facts.size(); ++i) {
    const bool same = last != runs_.end() && *last->second.facts[i] == *facts[i];
    stamp.facts[i] = same ? last->second.facts[i] : std::make_shared<const Facts>(*facts[i]);
  }
  runs_.emplace(++run_, std::move(stamp));
}

/// The cells that have a baseline but are not in this run, without their MTU, TOS and SL. An
/// imported cell that was skipped may lack the values that it has when it runs, and only this then
/// connects it with its history.
std::set<Cell> Gate::paths_of_absent_cells(std::span<const Observation> cells) const {
  std::set<Cell> paths;
  if (std::ranges::all_of(cells,
                          [](const Observation& cell) { return cell.status == Status::kOk; }))
    return paths;
  for (const auto& [cell, series] : series_) {
    if (!series.main.baseline.empty() && series.last_run != run_)
      paths.insert(cell.without(kPathAxes));
  }
  return paths;
}

std::vector<Judgement> Gate::judge(const Run& run, std::span<const Observation> cells) {
  add_run(run);
  const std::vector<FoundSeries> found = find_series(series_, cells, run_);
  const std::set<Cell> absent_paths = paths_of_absent_cells(cells);
  std::vector<Judgement> judgements;
  judgements.reserve(2 * cells.size());  // `tests` points into it
  std::vector<FigureTest> tests;
  for (std::size_t position = 0; position < cells.size(); ++position) {
    const Observation& cell = cells[position];
    const Cell& asked = *cell.cell;
    const auto add = [&](bool tail) -> Judgement& {
      Judgement& judgement = judgements.emplace_back();
      judgement.position = position;
      judgement.tail = tail;
      judgement.value = cell.figure(tail);
      if (const Cell* absent = found[position].nearest_absent)
        judgement.changes_from_absent_cell = axis_changes(*absent, asked);
      return judgement;
    };
    if (cell.status != Status::kOk) {
      const bool path_unset = asked[Axis::kMtu] == kUnset || asked[Axis::kTos] == kUnset;
      judge_absence(cell, path_unset && absent_paths.contains(asked.without(kPathAxes)), run_,
                    *found[position].series, add(false));
      continue;
    }
    for (const bool tail : {false, true}) {
      const auto value = cell.figure(tail);
      if (!value) continue;
      Series& series = found[position].series->of(tail);
      FigureTest& test =
          tests.emplace_back(FigureTest{&series, &add(tail), &cell, level_of(*value, asked)});
      test.judgement->method_changes = changes_since_baseline(series, cell);
      test.measure_against_baseline();
      follow_upgrade(test);
      series.add_to_record(test.level, run_);
    }
  }
  judge_figures(tests, run_);
  return judgements;
}

Since Gate::since(const Onset& onset) const {
  const RunStamp& first = runs_.at(onset.run);
  Since since{first.id, first.name, first.started, onset.gradual, {}};
  if (onset.run_before == 0) return since;
  const auto environment = [&](RunNumber number) {
    const auto& [client, server, tags] = runs_.at(number).facts;
    Run run;
    run.client = *client;
    run.server = *server;
    run.tags = *tags;
    return run;
  };
  since.environment_changes = environment_changes(environment(onset.run_before),
                                                  environment(onset.gradual ? run_ : onset.run));
  return since;
}

std::optional<Onset> Gate::onset_beyond(const Cell& cell, bool tail, double figure) const {
  const auto found = series_.find(cell);
  if (found == series_.end() || figure <= 0) return std::nullopt;
  const Series& series = found->second.of(tail);
  const double limit = level_of(figure, cell);
  const auto last_good =
      std::ranges::find_if(std::views::reverse(series.record),
                           [&](const PastFigure& past) { return past.level <= limit; });
  if (last_good == series.record.rbegin()) return std::nullopt;
  return series.onset_at(last_good.base()->run);
}

std::set<Cell> Gate::regressed_cells() const {
  std::set<Cell> cells;
  for (const auto& [cell, series] : series_) {
    if (series.regressed()) cells.insert(cell);
  }
  return cells;
}

}  // namespace rdmabench
