#include "analysis/change_points.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/e_divisive.hpp"
#include "analysis/level_fit.hpp"
#include "analysis/noise.hpp"
#include "model/statistics.hpp"

namespace rdmabench {
namespace {

using ChangePoints = std::vector<ChangePoint>;

/// What one more change point must save of the sum of squares, in variances of the noise.
constexpr double kPriceOfAPoint = 8;

/// A spike would hide the change points around it.
std::vector<double> logs_to_search(std::span<const double> values) {
  std::vector<double> logs(values.size());
  std::ranges::transform(values, logs.begin(),
                         [&](double value) { return std::log(value / values[0]); });
  return without_spikes(logs);
}

double noise_variance(const LevelFit& fit) {
  return std::max(fit.squares / static_cast<double>(fit.residuals.size()), kMinNoise * kMinNoise);
}

/// The points with `count` of them, from `first` on, replaced.
ChangePoints with_replaced(ChangePoints points, std::size_t first, std::size_t count,
                           std::initializer_list<ChangePoint> replacement) {
  const auto from = points.begin() + static_cast<std::ptrdiff_t>(first);
  points.insert(points.erase(from, from + static_cast<std::ptrdiff_t>(count)), replacement);
  return points;
}

/// A search for steps cuts a drift into a staircase. This replaces the changes in one direction
/// that a drift fits best, and returns whether there were any.
bool replace_a_staircase(std::span<const double> logs, ChangePoints& points) {
  // A shorter or smaller change is more useful as a step, which names one run.
  constexpr std::size_t kMinDriftRuns = 15;
  constexpr double kMinDrift = 0.05;
  const LevelFit steps = fit_levels(logs, points);
  const double price = kPriceOfAPoint * noise_variance(steps);
  const auto rises = [&](std::size_t i) { return steps.levels[i + 1] > steps.levels[i]; };
  ChangePoints best;
  double best_gain = 0;
  for (std::size_t first = 0; first < points.size(); ++first) {
    // A drift costs as much as one and a half steps.
    double saved_points = -1.5;
    for (std::size_t last = first; last < points.size() && rises(last) == rises(first); ++last) {
      saved_points += points[last].gradual() ? 1.5 : 1;
      if (last == first && points[last].gradual()) continue;
      const ChangePoint drift =
          fit_drift(logs, first == 0 ? 0 : points[first - 1].until,
                    last + 1 == points.size() ? logs.size() : points[last + 1].at,
                    {points[first].at, points[last].until}, price);
      if (drift.until - drift.at < kMinDriftRuns) continue;
      ChangePoints tried = with_replaced(points, first, last + 1 - first, {drift});
      const LevelFit fit = fit_levels(logs, tried);
      const double gain = steps.squares - fit.squares + price * saved_points;
      if (gain <= best_gain || std::abs(fit.levels[first + 1] - fit.levels[first]) < kMinDrift)
        continue;
      best_gain = gain;
      best = std::move(tried);
    }
  }
  if (best_gain > 0) points = std::move(best);
  return best_gain > 0;
}

/// Minus twice the log-likelihood of the fit, if each run's noise partly repeats that of the run
/// before, by as much as suits the fit best.
double misfit_in_correlated_noise(std::span<const double> logs, const ChangePoints& points) {
  constexpr double kMaxCorrelation = 0.8;
  const std::vector<double> residuals = fit_levels(logs, points).residuals;
  const double r = std::clamp(lag_one_correlation(residuals), 0.0, kMaxCorrelation);
  double squares = (1 - r * r) * residuals[0] * residuals[0];
  for (std::size_t i = 1; i < residuals.size(); ++i)
    squares += std::pow(residuals[i] - r * residuals[i - 1], 2);
  const auto count = static_cast<double>(residuals.size());
  return count * std::log(std::max(squares / count, 1e-12));
}

/// Noise that carries over from run to run wanders, and that looks like a change of level. This
/// removes the point, or the two points around a bump, that such noise explains best. It returns
/// false if it explains none.
bool remove_a_wander(std::span<const double> logs, ChangePoints& points) {
  constexpr std::array kMinLikelihoodRatio{17.0, 27.0};  // for one point, and for two
  const double misfit = misfit_in_correlated_noise(logs, points);
  ChangePoints best;
  double weakest = 1;
  for (std::size_t count = 1; count <= kMinLikelihoodRatio.size(); ++count) {
    for (std::size_t first = 0; first + count <= points.size(); ++first) {
      ChangePoints tried = with_replaced(points, first, count, {});
      const double support =
          (misfit_in_correlated_noise(logs, tried) - misfit) / kMinLikelihoodRatio[count - 1];
      if (support >= weakest) continue;
      weakest = support;
      best = std::move(tried);
    }
  }
  if (weakest < 1) points = std::move(best);
  return weakest < 1;
}

/// A level between steps is its values' median. One beside a drift is from the fit.
void set_levels(std::span<const double> values, std::span<const double> logs,
                ChangePoints& points) {
  const std::vector<double> fitted = fit_levels(logs, points).levels;
  for (std::size_t i = 0; i <= points.size(); ++i) {
    const bool first = i == 0;
    const bool last = i == points.size();
    const std::size_t begin = first ? 0 : points[i - 1].until;
    const auto part = values.subspan(begin, (last ? values.size() : points[i].at) - begin);
    const bool beside_drift = (!first && points[i - 1].gradual()) || (!last && points[i].gradual());
    const double level =
        beside_drift ? values[0] * std::exp(fitted[i]) : median({part.begin(), part.end()});
    if (!first) points[i - 1].after = level;
    if (!last) points[i].before = level;
  }
}

/// Removes the smallest change if it is too small, and returns whether it was. They go one at a
/// time, because merging two levels changes the size of the changes beside them.
bool remove_a_small_change(std::span<const double> values, ChangePoints& points) {
  const auto size = [&](const ChangePoint& point) {
    const std::size_t begin = &point == &points.front() ? 0 : (&point - 1)->until;
    const std::size_t end = &point == &points.back() ? values.size() : (&point + 1)->at;
    const auto has_moved = [&](std::size_t at) {
      return std::abs(values[at] - point.after) < std::abs(values[at] - point.before);
    };
    // Two outliers and the ordinary value beside them do not count as a level of three values.
    const bool padded = (end - point.at == kMinSegmentLength && !has_moved(point.at)) ||
                        (point.at - begin == kMinSegmentLength && has_moved(point.at - 1));
    return padded && !point.gradual() ? 0 : std::abs(point.change_pct());
  };
  const auto smallest = std::ranges::min_element(points, {}, size);
  if (smallest == points.end() || size(*smallest) >= kMinChangePointPct) return false;
  points.erase(smallest);
  return true;
}

void keep_large_changes(std::span<const double> values, std::span<const double> logs,
                        ChangePoints& points) {
  do {
    set_levels(values, logs, points);
  } while (remove_a_small_change(values, points));
}

}  // namespace

std::vector<ChangePoint> find_change_points(std::span<const double> values) {
  if (values.size() < 2 * kMinSegmentLength) return {};
  const std::vector<double> logs = logs_to_search(values);
  ChangePoints points;
  for (const std::size_t cut : e_divisive_cuts(logs)) points.push_back({cut, cut});
  if (points.empty()) return points;
  while (replace_a_staircase(logs, points)) continue;
  while (remove_a_wander(logs, points)) continue;
  keep_large_changes(values, logs, points);
  return points;
}

void join_drift(std::span<const double> values, std::size_t at, std::size_t until, bool rises,
                std::vector<ChangePoint>& points) {
  const auto first = std::ranges::lower_bound(points, at, {}, &ChangePoint::until);
  const auto end = std::ranges::upper_bound(points, until, {}, &ChangePoint::at);
  if (first >= end || std::any_of(first, end, [&](const ChangePoint& point) {
        return (point.after > point.before) != rises;
      }))
    return;
  const std::vector<double> logs = logs_to_search(values);
  ChangePoints joined = with_replaced(points, static_cast<std::size_t>(first - points.begin()),
                                      static_cast<std::size_t>(end - first), {{at, until}});
  const LevelFit own = fit_levels(logs, points);
  // The points that it replaces were free to follow the noise, and the drift is not.
  const double allowance =
      kPriceOfAPoint * noise_variance(own) * static_cast<double>(end - first + 2);
  if (fit_levels(logs, joined).squares > own.squares + allowance) return;
  points = std::move(joined);
  keep_large_changes(values, logs, points);
}

double cost_of_moving(std::span<const double> values, const ChangePoint& point, std::size_t to) {
  constexpr std::size_t kNearby = 30;
  std::vector<double> nearby;
  for (std::size_t i = std::max(point.at, kNearby + 1) - kNearby - 1;
       i < std::min(values.size(), point.at + kNearby); ++i)
    nearby.push_back(std::log(values[i]));
  const double deviation = std::max(noise_from_steps(nearby), 1e-6);
  double cost = 0;
  for (std::size_t i = std::min(to, point.at); i < std::max(to, point.at); ++i) {
    const double from_after = std::log(values[i] / point.after) / deviation;
    const double from_before = std::log(values[i] / point.before) / deviation;
    cost += (from_after * from_after - from_before * from_before) / (to < point.at ? 2 : -2);
  }
  return cost;
}

}  // namespace rdmabench
