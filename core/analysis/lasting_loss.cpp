#include "analysis/lasting_loss.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/noise.hpp"
#include "model/statistics.hpp"

namespace rdmabench {
namespace {

constexpr std::size_t kMinRunsAfterStep = 3;
constexpr std::size_t kMinRunsOfDrift = 6;
constexpr std::size_t kMinRunsToTrustALevel = 10;

/// A least-squares fit of the levels to a step or a drift.
struct LossShape {
  std::size_t first = 0;  ///< the first figure that has lost something
  bool gradual = false;
  double size = 0;       ///< of the step, or of the drift in one run
  double explained = 0;  ///< the part of the levels' sum of squares that it accounts for
};

/// The best step and the best drift for the worse. `levels` have a mean of 0.
std::pair<LossShape, LossShape> fit_shapes(std::span<const PastFigure> figures,
                                           std::span<const double> levels) {
  const auto all = static_cast<double>(levels.size());
  LossShape step;
  LossShape drift;
  // Sums over the figures from `first` on, where x is a figure's index.
  double count = 0;
  double x = 0;
  double xx = 0;
  double y = 0;
  double xy = 0;
  const auto consider = [&](LossShape& best, LossShape shape, double sum, double squares,
                            double products) {
    shape.size = products / (squares - sum * sum / all);
    shape.explained = shape.size * products;
    if (shape.size > 0 && shape.explained > best.explained) best = shape;
  };
  for (std::size_t first = levels.size() - 1; first > 0; --first) {
    const double index = figures[first].index;
    count += 1;
    x += index;
    xx += index * index;
    y += levels[first];
    xy += index * levels[first];
    consider(step, {first, false}, count, count, y);
    if (count < kMinRunsOfDrift) continue;
    const double knee = figures[first - 1].index;
    consider(drift, {first, true}, x - count * knee, xx - 2 * knee * x + count * knee * knee,
             xy - knee * y);
  }
  return {step, drift};
}

/// The chance of a fit this good if nothing was lost.
double p_value_of(const LossShape& shape, std::span<const double> residuals, double own_noise,
                  const TestbedNoise& testbed, const FigureLimits& limits) {
  constexpr double kMaxCorrelation = 0.9;
  const auto count = static_cast<double>(residuals.size());
  // The cell's own correlation counts where it is clearly above the testbed's.
  const double correlation = std::clamp(lag_one_correlation(residuals) - 1 / std::sqrt(count),
                                        testbed.correlation, kMaxCorrelation);
  const double borrowed = residuals.size() < Series::kBaselineRuns
                              ? std::max(limits.default_noise, testbed.deviation)
                              : testbed.deviation;
  const double freedom = correlated_freedom(correlation, count - 2);
  const double pooled =
      std::sqrt((freedom * own_noise * own_noise + kBorrowedRuns * borrowed * borrowed) /
                (freedom + kBorrowedRuns));
  const auto before = static_cast<double>(shape.first);
  const double averaged = shape.gradual ? count - before : std::min(before, count - before);
  const double t = std::sqrt(shape.explained / variance_inflation(correlation, averaged)) /
                   std::max({widened_noise(own_noise, testbed.deviation), pooled});
  constexpr double kMinUsefulT = 3;  // saves time
  return t < kMinUsefulT ? 1 : student_tail(t, freedom + kBorrowedRuns);
}

std::optional<LastingLoss> fit_loss(std::span<const PastFigure> figures,
                                    const TestbedNoise& testbed, const FigureLimits& limits) {
  if (figures.size() <= kMinRunsAfterStep) return std::nullopt;
  std::vector<double> levels(figures.size());
  std::ranges::transform(figures, levels.begin(), &PastFigure::level);
  // A first figure that is better than all the rest may be the only one from before the loss.
  const double first_level = levels[0];
  levels = without_spikes(levels);
  levels[0] = std::min(levels[0], first_level);
  const double centre = mean(levels);
  double squares = 0;
  for (double& level : levels) {
    level -= centre;
    squares += level * level;
  }

  const auto [step, drift] = fit_shapes(figures, levels);
  const LossShape& shape = drift.explained > step.explained ? drift : step;
  // If the last one or two figures explain it best, it has not lasted.
  if (shape.explained <= 0 || shape.first + kMinRunsAfterStep > levels.size()) return std::nullopt;
  const auto loss_at = [&](std::size_t at) -> double {
    if (at < shape.first) return 0;
    return shape.size * (shape.gradual ? figures[at].index - figures[shape.first - 1].index : 1);
  };
  LastingLoss loss;
  loss.onset = figures[shape.first].run;
  loss.runs_before = shape.first;
  loss.gradual = shape.gradual;
  loss.loss = loss_at(levels.size() - 1);
  if (loss.loss < limits.min_change) return std::nullopt;

  for (std::size_t at = 0; at < levels.size(); ++at) levels[at] -= loss_at(at);
  const double offset = mean(levels);
  for (double& level : levels) level -= offset;
  loss.level_before = centre + offset;
  loss.noise =
      std::sqrt(std::max(squares - shape.explained, 0.0) / static_cast<double>(levels.size() - 2));
  loss.p = p_value_of(shape, levels, loss.noise, testbed, limits);
  // A false alarm against a few lucky first figures would never end, so it must be rarer. Luck does
  // not explain a large loss.
  constexpr double kDoubtOfFirstRuns = 100;
  if (shape.first < kMinRunsToTrustALevel && loss.loss < 3 * limits.min_lasting_loss)
    loss.p = std::min(1.0, loss.p * kDoubtOfFirstRuns);
  for (const double residual :
       std::span(levels).last(std::min(levels.size(), Series::kBaselineRuns)))
    loss.baseline.push_back(loss.level_before + residual);
  return loss;
}

}  // namespace

std::optional<LastingLoss> find_lasting_loss(std::span<const PastFigure> record,
                                             const TestbedNoise& testbed,
                                             const FigureLimits& limits) {
  std::vector<PastFigure> figures;
  figures.reserve(record.size());
  std::ranges::remove_copy_if(record, std::back_inserter(figures), &PastFigure::in_ended_loss);
  auto whole = fit_loss(figures, testbed, limits);
  if (figures.size() <= Series::kRecentRuns) return whole;
  // Small changes of level long ago look like noise to the fit of all figures, and blunt it.
  auto recent = fit_loss(std::span(figures).last(Series::kRecentRuns), testbed, limits);
  // The first recent figures are new ones every run, and would sooner or later be good by luck.
  if (recent && recent->runs_before < kMinRunsToTrustALevel) return whole;
  return recent && (!whole || recent->p < whole->p) ? recent : whole;
}

}  // namespace rdmabench
