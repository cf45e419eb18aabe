#include "analysis/figure_verdicts.hpp"

#include <algorithm>
#include <cmath>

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

bool loss_is_open(const Series& series) {
  return series.stage == Stage::kRegressed || series.stage == Stage::kRecovering;
}

std::uint32_t step_uncertainty(double loss, double noise) {
  return static_cast<std::uint32_t>(
      std::min<double>(std::pow(6 * noise / loss, 2), kMaxOnsetUncertainty));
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

}  // namespace

void judge_figures(std::vector<FigureTest>& tests, RunNumber run) {
  const TestbedNoise main_noise = test_against_baselines(tests, false);
  const TestbedNoise tail_noise = test_against_baselines(tests, true);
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
    const TestbedNoise& its_noise = test.judgement->tail ? tail_noise : main_noise;
    apply_lasting_loss(test, its_noise, kLastingLossP / figures);
    if (series.refits_left > 0) --series.refits_left;
    apply_intermittent_loss(test, its_noise, kIntermittentLossP / figures);
    update_series(test, run);
    if (!test.judgement->tail) judge_steadiness(test, testbed_shortfall, run);
  }
}

}  // namespace rdmabench
