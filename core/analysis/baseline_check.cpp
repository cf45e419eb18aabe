#include "analysis/baseline_check.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/noise.hpp"
#include "model/statistics.hpp"

namespace rdmabench {
namespace {

constexpr double kClipInMads = 4;  ///< outliers in a baseline are clipped to this distance
constexpr double kMadToDeviation = 1.4826;
constexpr double kFalseDiscoveryRate = 0.05;
constexpr double kConfirmP = 0.01;  ///< confirms a suspect, if the loss is at least half as large
constexpr double kStrictP = 0.001;  ///< confirms a suspect, whatever the size of the loss

/// The largest p-value that the Benjamini-Hochberg procedure accepts among the changes in one
/// direction, or -1 if it accepts none.
double max_significant_p(std::span<const FigureTest> tests, bool worse) {
  std::vector<double> ps;
  for (const FigureTest& test : tests) {
    if (test.has_history() && test.p < 1 && (test.loss > 0) == worse) ps.push_back(test.p);
  }
  std::ranges::sort(ps);
  const auto count = static_cast<double>(std::ranges::count_if(tests, &FigureTest::has_history));
  for (std::size_t rank = ps.size(); rank > 0; --rank) {
    if (ps[rank - 1] <= kFalseDiscoveryRate * static_cast<double>(rank) / count)
      return ps[rank - 1];
  }
  return -1;
}

Verdict verdict_of(const FigureTest& test, double max_p_worse, double max_p_better) {
  using Stage = Series::Stage;
  const Series& series = *test.series;
  const bool worse = test.loss > 0 && test.p < 1;
  const bool similar_loss = test.departure >= series.departure / 2;
  const bool confirms = worse && test.confirming_p <= kConfirmP;
  const bool flagged = series.stage == Stage::kSuspect || series.stage == Stage::kRegressed;
  // A regression lasts until the figure is nearer to the baseline than to the regressed level.
  if (series.stage == Stage::kRegressed && worse && (similar_loss || confirms))
    return Verdict::kRegression;
  if (series.stage == Stage::kRecovering && worse && similar_loss) return Verdict::kRegression;
  // A second loss confirms the first if it is of a similar size, or is very significant by itself.
  // Otherwise one bad run followed by ordinary noise would fail the check.
  if (flagged && confirms && (similar_loss || test.confirming_p <= kStrictP))
    return Verdict::kRegression;
  const double max_p_short_history = series.baseline.size() == 1 ? kConfirmP : kStrictP;
  const bool significant =
      worse && test.p <= (test.has_history() ? max_p_worse : max_p_short_history);
  if (significant && test.loss > kImmediateLoss) return Verdict::kRegression;
  if (!test.has_history()) return Verdict::kNoHistory;
  if (significant || (flagged && worse && test.p <= kConfirmP)) return Verdict::kSuspect;
  return test.loss < 0 && test.p <= max_p_better ? Verdict::kImproved : Verdict::kOk;
}

TestbedNoise testbed_noise(std::span<FigureTest* const> tests) {
  CorrelationEstimate correlation;
  std::vector<double> noises;
  std::vector<double> levels;
  for (const FigureTest* test : tests) {
    const Series& series = *test->series;
    const std::span<const PastFigure> record = series.record;
    levels.clear();
    // A loss would pass for correlated noise, and excuse itself. So the figure that is being judged
    // is left out, and so are suspect and regressed ones.
    for (const PastFigure& figure : record.last(std::min(record.size(), Series::kRecentRuns))) {
      const bool in_open_loss = series.onset.run != 0 && figure.run >= series.onset.run;
      if (!figure.in_ended_loss && !in_open_loss && &figure != &record.back())
        levels.push_back(figure.level);
    }
    correlation.add(levels);
    if (levels.size() > 1) noises.push_back(noise_from_steps(levels));
  }
  // Correlated figures take smaller steps than their spread would suggest.
  return {noises.empty() ? 0 : median_in_place(noises) / std::sqrt(1 - correlation.value()),
          correlation.value()};
}

void compute_p_values(std::span<FigureTest* const> tests, double correlation) {
  std::vector<double> spreads;
  for (const FigureTest* test : tests) {
    if (test->judgement->baseline_runs > 1) spreads.push_back(test->spread);
  }
  const double median_spread = spreads.empty() ? 0 : median_in_place(spreads);
  for (FigureTest* test : tests) {
    if (std::abs(test->loss) < test->limits().min_change) continue;
    const auto runs = static_cast<double>(test->judgement->baseline_runs);
    double freedom = runs - 1;
    double spread = test->spread;
    double runs_worth = runs;
    if (test->has_history()) {
      // Correlated runs say less about their mean, and look steadier than they are.
      runs_worth /= variance_inflation(correlation, runs);
      spread =
          widened_noise(spread, median_spread) * std::sqrt((1 - 1 / runs) / (1 - 1 / runs_worth));
    } else {
      const double borrowed = std::max(test->limits().default_noise, kMaxWidening * median_spread);
      spread = std::sqrt((freedom * spread * spread + kBorrowedRuns * borrowed * borrowed) /
                         (freedom + kBorrowedRuns));
      freedom += kBorrowedRuns;
    }
    const double t = std::abs(test->departure) / (spread * std::sqrt(1 + 1 / runs_worth));
    test->judgement->p = test->p = student_tail(t, freedom);
    test->confirming_p = student_tail(t / std::sqrt(1 + correlation), freedom);
  }
}

}  // namespace

void FigureTest::measure_against_baseline() {
  const bool latency = cell->cell->latency();
  const std::vector<double>& baseline = series->baseline;
  judgement->baseline_runs = baseline.size();
  if (baseline.empty()) return;
  std::array<double, Series::kBaselineRuns> storage{};
  const std::span<double> values(storage.data(), baseline.size());
  std::ranges::copy(baseline, values.begin());
  const double middle = median_in_place(values);
  for (double& value : values) value = std::abs(value - middle);
  const double clip = kClipInMads * std::max(kMadToDeviation * median_in_place(values), kMinNoise);
  std::ranges::transform(baseline, values.begin(), [&](double value) {
    return std::clamp(value, middle - clip, middle + clip);
  });

  const double centre = mean(values);
  departure = level - centre;
  loss = latency ? std::expm1(departure) : -std::expm1(-departure);
  judgement->baseline = std::exp(latency ? centre : -centre);
  if (values.size() > 1) spread = std::sqrt(variance(values));
}

TestbedNoise test_against_baselines(std::span<FigureTest> tests, bool tail) {
  std::vector<FigureTest*> alike;
  for (FigureTest& test : tests) {
    if (test.judgement->tail == tail) alike.push_back(&test);
  }
  const TestbedNoise noise = testbed_noise(alike);
  compute_p_values(alike, noise.correlation);
  return noise;
}

void decide_verdicts(std::span<FigureTest> tests) {
  const double max_p_worse = max_significant_p(tests, true);
  const double max_p_better = max_significant_p(tests, false);
  for (const FigureTest& test : tests)
    test.judgement->verdict = verdict_of(test, max_p_worse, max_p_better);
}

}  // namespace rdmabench
