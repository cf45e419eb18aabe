#include "analysis/gate.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/baseline_check.hpp"
#include "analysis/intermittent_loss.hpp"
#include "model/statistics.hpp"

namespace rdmabench {
namespace {

using Stage = Series::Stage;

/// The p-values that a lasting and an intermittent loss need, times the number of figures in the
/// run.
constexpr double kLastingLossP = 0.0005;
constexpr double kIntermittentLossP = 0.002;
/// Once a figure has failed anyway, a fit this good may say when its loss began.
constexpr double kDescribingP = 0.001;
constexpr std::uint32_t kMaxOnsetUncertainty = 12;
/// An onset that noise makes uncertain is fitted again for this many runs, as figures come in.
constexpr std::uint32_t kRefits = 30;
/// After this many improved runs in a row, the baseline moves to their level.
constexpr std::size_t kRunsToAdoptImprovement = 5;

/// Six decimals keep the saved state short.
double level_of(double figure, const Cell& cell) {
  return std::round(1e6 * std::log(figure)) / (cell.latency() ? 1e6 : -1e6);
}

bool loss_is_open(const Series& series) {
  return series.stage == Stage::kRegressed || series.stage == Stage::kRecovering;
}

std::uint32_t step_uncertainty(double loss, double noise) {
  return static_cast<std::uint32_t>(
      std::min<double>(std::pow(6 * noise / loss, 2), kMaxOnsetUncertainty));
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
      test.series->stage != Stage::kNormal || test.loss < kMainLimits.min_change ||
      test.loss > kImmediateLoss) {
    return;
  }
  test.series->shift(test.departure, 0);
  test.departure = test.loss = 0;
  test.judgement->baseline_moved = true;
}

/// Fails the figure against these levels, since the loss has crept into the baseline.
void fail_against(FigureTest& test, std::span<const double> baseline, double loss, double p) {
  const auto kept = baseline.last(std::min(baseline.size(), Series::kBaselineRuns));
  test.series->baseline.assign(kept.begin(), kept.end());
  test.series->departure = loss;
  test.measure_against_baseline();
  test.judgement->p = p;
  test.judgement->verdict = Verdict::kRegression;
}

void apply_lasting_loss(FigureTest& test, const TestbedNoise& noise, double max_p) {
  constexpr double kOnFitInDeviations = 2.5;
  Series& series = *test.series;
  const auto fit = find_lasting_loss(series.record, noise, test.limits());
  if (!fit || fit->p > kDescribingP) return;
  const double worse_than_fit = test.level - (fit->level_before + fit->loss);
  const double margin = std::max(kOnFitInDeviations * fit->noise, fit->loss / 4);
  if (worse_than_fit < -std::min(margin, 0.75 * fit->loss)) return;  // the loss has been mended
  const bool significant = fit->p <= max_p && fit->loss >= test.limits().min_lasting_loss;
  if (!significant && (test.judgement->verdict != Verdict::kRegression || worse_than_fit > margin))
    return;

  // A sudden loss is dated by its first bad run, unless the fit shows that it began earlier.
  const bool opens =
      !loss_is_open(series) && (series.onset.run == 0 || fit->onset < series.onset.run);
  if (!opens && series.refits_left == 0) {
    test.judgement->verdict = Verdict::kRegression;
    return;
  }
  if (opens) series.refits_left = kRefits;
  series.onset = series.onset_at(fit->onset);
  series.onset.gradual = fit->gradual;
  series.onset.uncertainty =
      fit->gradual ? std::max(kMaxOnsetUncertainty, (series.record.back().run - fit->onset) / 2)
                   : step_uncertainty(fit->loss, fit->noise);
  fail_against(test, fit->baseline, fit->loss, fit->p);
}

void apply_intermittent_loss(FigureTest& test, const TestbedNoise& noise, double max_p) {
  Series& series = *test.series;
  const auto levels = find_two_levels(series.record, noise.deviation, test.limits());
  if (!levels) return;
  // The mark is handed on, so a level stays accepted for as long as it keeps coming back.
  series.record.back().accepted = levels->accepted;
  if (levels->accepted || levels->p > max_p) return;
  if (levels->bad_runs < levels->runs) test.judgement->bad_runs = {levels->bad_runs, levels->runs};
  if (loss_is_open(series) && test.judgement->verdict == Verdict::kRegression) return;
  series.onset = series.onset_at(levels->onset);
  series.refits_left = 0;
  fail_against(test, levels->good, test.level - mean(levels->good), levels->p);
}

/// The older figures are shifted to the new level and not dropped, so the spread stays known.
void adopt_improvement(Series& series) {
  const std::span<const double> baseline = series.baseline;
  const auto older = baseline.first(baseline.size() - kRunsToAdoptImprovement);
  series.shift(mean(baseline.last(kRunsToAdoptImprovement)) - median({older.begin(), older.end()}),
               kRunsToAdoptImprovement);
  series.improvements = 0;
}

void update_series(const FigureTest& test, RunNumber run) {
  Series& series = *test.series;
  Verdict& verdict = test.judgement->verdict;
  if (!test.cell->accepted.empty()) {
    series = {};
    series.add_to_record(test.level, run);
    series.record.back().accepted = true;
    verdict = Verdict::kOk;
    test.judgement->bad_runs.reset();
  }
  series.missing_since = 0;
  if (verdict == Verdict::kRegression || verdict == Verdict::kSuspect) {
    const bool confirmed = verdict == Verdict::kRegression && series.departure > 0;
    series.departure += (test.departure - series.departure) * (confirmed ? 0.25 : 1);
    series.improvements = 0;
    series.stage = verdict == Verdict::kRegression ? Stage::kRegressed : Stage::kSuspect;
    test.judgement->onset = series.onset;
    return;
  }
  if (series.stage == Stage::kRegressed) {
    series.stage = Stage::kRecovering;
    return;
  }
  if (series.stage == Stage::kSuspect || series.stage == Stage::kRecovering) series.end_loss();
  series.stage = Stage::kNormal;
  series.departure = 0;
  if (series.baseline.size() == Series::kBaselineRuns)
    series.baseline.erase(series.baseline.begin());
  series.baseline.push_back(test.level);
  series.method = test.cell->method;
  series.replaced_cell = nullptr;
  series.mtu = test.cell->mtu;
  series.improvements = verdict == Verdict::kImproved ? series.improvements + 1 : 0;
  if (series.improvements == kRunsToAdoptImprovement) adopt_improvement(series);
}

/// Judges repetitions that are far slower than their median, against how steady the cell and the
/// testbed's median cell have been.
void judge_steadiness(const FigureTest& test, double testbed_shortfall, RunNumber run) {
  constexpr std::size_t kMinSteadyRuns = 3;
  constexpr double kTimesUsual = 3;
  constexpr double kFading = 0.95;
  constexpr std::size_t kSlowRepetitionsToFail = 4;
  Series& series = *test.series;
  Judgement& judgement = *test.judgement;
  const auto [shortfall, slow] = test.cell->steadiness;
  const bool severe = slow >= 2 && shortfall > kImmediateLoss;
  const double usual = std::max({series.usual_shortfall, testbed_shortfall, test.spread / 2});
  const bool judged =
      test.cell->accepted.empty() && judgement.baseline_runs >= kMinSteadyRuns &&
      (severe || judgement.baseline_runs >= kMinBaselineRuns || series.unsteady_since != 0);
  if (!judged || slow == 0 || shortfall < std::max(kMainLimits.min_change, kTimesUsual * usual)) {
    series.usual_shortfall = std::max(kFading * series.usual_shortfall, std::abs(shortfall));
    series.slow_repetitions = series.unsteady_since = 0;
    return;
  }
  if (series.unsteady_since == 0) series.unsteady_since = run;
  series.slow_repetitions += severe ? kSlowRepetitionsToFail : std::min<std::size_t>(slow, 2);
  const Verdict verdict =
      series.slow_repetitions >= kSlowRepetitionsToFail ? Verdict::kUnstable : Verdict::kSuspect;
  // One slow repetition is common on a shared machine, and not worth a warning.
  if (series.slow_repetitions < 2 || judgement.verdict <= verdict) return;
  judgement.verdict = verdict;
  judgement.unsteady = true;
  judgement.onset = series.onset_at(series.unsteady_since);
  judgement.p.reset();
  if (judgement.value)
    *judgement.value *= 1 + (test.cell->cell->latency() ? shortfall : -shortfall);
}

void judge_figures(std::vector<FigureTest>& tests, RunNumber run) {
  std::array<TestbedNoise, 2> noise;
  for (const bool tail : {false, true}) {
    std::vector<FigureTest*> alike;
    for (FigureTest& test : tests) {
      if (test.judgement->tail == tail) alike.push_back(&test);
    }
    noise[tail ? 1 : 0] = testbed_noise(alike);
    compute_p_values(alike, noise[tail ? 1 : 0].correlation);
  }
  decide_verdicts(tests);

  std::vector<double> shortfalls;
  for (const FigureTest& test : tests) {
    if (!test.judgement->tail) shortfalls.push_back(test.series->usual_shortfall);
  }
  const double testbed_shortfall = shortfalls.empty() ? 0 : median_in_place(shortfalls);
  // These two tests are repeated every run on much the same figures, and a false alarm lasts. So
  // they are no more lenient with a few cells than with this many.
  constexpr std::size_t kMinFigures = 30;
  const auto figures = static_cast<double>(std::max(tests.size(), kMinFigures));
  for (FigureTest& test : tests) {
    Series& series = *test.series;
    if (test.judgement->verdict <= Verdict::kSuspect && series.onset.run == 0) {
      series.onset = series.onset_at(run);
      series.onset.uncertainty = step_uncertainty(test.departure, test.spread);
      series.refits_left = series.onset.uncertainty > 0 ? kRefits : 0;
    }
    const TestbedNoise& its_noise = noise[test.judgement->tail ? 1 : 0];
    apply_lasting_loss(test, its_noise, kLastingLossP / figures);
    if (series.refits_left > 0) --series.refits_left;
    apply_intermittent_loss(test, its_noise, kIntermittentLossP / figures);
    update_series(test, run);
    if (!test.judgement->tail) judge_steadiness(test, testbed_shortfall, run);
  }
}

/// Judges a cell that has no figure. One that has had figures is missing until it has one again, or
/// the user accepts its absence.
void judge_absence(const Observation& cell, bool path_lost, RunNumber run, CellSeries& both,
                   Judgement& judgement) {
  Series& series = both.main;
  judgement.baseline_runs = series.baseline.size();
  if (!cell.accepted.empty()) {
    series = both.tail = {};
    series.stage = Stage::kAcceptedMissing;
    judgement.verdict = Verdict::kOk;
    return;
  }
  const bool expected =
      (cell.status == Status::kFailed || path_lost) && series.stage != Stage::kAcceptedMissing;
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
  const auto last_good = std::find_if(series.record.rbegin(), series.record.rend(),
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
