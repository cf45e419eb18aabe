#include "analysis/level_fit.hpp"

#include <algorithm>

namespace rdmabench {
namespace {

/// Calls `visit(index, level, share)` for each value. It lies `share` of the way from that level to
/// the next.
template <class Visit>
void for_each_value(std::size_t count, std::span<const ChangePoint> points, const Visit& visit) {
  std::size_t level = 0;
  for (std::size_t i = 0; i < count; ++i) {
    while (level < points.size() && i >= points[level].until) ++level;
    const bool drifting = level < points.size() && i >= points[level].at;
    visit(i, level,
          drifting ? static_cast<double>(i + 1 - points[level].at) /
                         static_cast<double>(points[level].until + 1 - points[level].at)
                   : 0.0);
  }
}

/// Gives, in constant time, how much of the values' sum of squares a drift accounts for.
class DriftScores {
 public:
  explicit DriftScores(std::span<const double> logs) : sums_(1), moments_(1) {
    for (const double value : logs) {
      moments_.push_back(moments_.back() + value * static_cast<double>(sums_.size()));
      sums_.push_back(sums_.back() + value);
    }
  }

  double operator()(std::size_t at, std::size_t until) const {
    const auto count = static_cast<double>(sums_.size() - 1);
    const auto length = static_cast<double>(until + 1 - at);
    const auto after = count - static_cast<double>(until + 1);
    const double shares = (length + 1) / 2 + after;
    const double squares = (length + 1) * (2 * length + 1) / (6 * length) + after;
    const double drifting = moments_[until + 1] - moments_[at] -
                            static_cast<double>(at) * (sums_[until + 1] - sums_[at]);
    const double products =
        drifting / length + sums_.back() - sums_[until + 1] - shares * sums_.back() / count;
    return products * products / (squares - shares * shares / count);
  }

 private:
  std::vector<double> sums_;     ///< of the first values
  std::vector<double> moments_;  ///< the same, with each value times its place from 1
};

}  // namespace

LevelFit fit_levels(std::span<const double> logs, std::span<const ChangePoint> points) {
  // Each value depends on two neighbouring levels at most, so the normal equations are tridiagonal.
  const std::size_t count = points.size() + 1;
  std::vector<double> diagonal(count + 1);
  std::vector<double> beside(count);
  LevelFit fit{std::vector<double>(count + 1), std::vector<double>(logs.size())};
  std::vector<double>& levels = fit.levels;
  for_each_value(logs.size(), points, [&](std::size_t i, std::size_t level, double share) {
    diagonal[level] += (1 - share) * (1 - share);
    diagonal[level + 1] += share * share;
    beside[level] += share * (1 - share);
    levels[level] += (1 - share) * logs[i];
    levels[level + 1] += share * logs[i];
  });
  for (std::size_t i = 1; i < count; ++i) {
    const double factor = beside[i - 1] / diagonal[i - 1];
    diagonal[i] -= factor * beside[i - 1];
    levels[i] -= factor * levels[i - 1];
  }
  for (std::size_t i = count; i-- > 0;)
    levels[i] = (levels[i] - beside[i] * levels[i + 1]) / diagonal[i];

  for_each_value(logs.size(), points, [&](std::size_t i, std::size_t level, double share) {
    fit.residuals[i] = logs[i] - (1 - share) * levels[level] - share * levels[level + 1];
    fit.squares += fit.residuals[i] * fit.residuals[i];
  });
  levels.pop_back();
  return fit;
}

ChangePoint fit_drift(std::span<const double> logs, std::size_t begin, std::size_t end,
                      ChangePoint guess, double slack) {
  const DriftScores score(logs.subspan(begin, end - begin));
  const std::size_t last = end - begin - 1;
  std::size_t at = guess.at - begin;
  std::size_t until = guess.until - begin;
  const auto move_start = [&] {
    for (std::size_t to = 1; to <= until; ++to) at = score(to, until) > score(at, until) ? to : at;
  };
  for (double before = -1; score(at, until) > before;) {
    before = score(at, until);
    move_start();
    for (std::size_t to = at; to <= last; ++to)
      until = score(at, to) > score(at, until) ? to : until;
  }
  const ChangePoint stopping{begin + at, begin + until};
  const double stopping_score = score(at, until);
  until = last;
  move_start();
  return score(at, until) + slack < stopping_score ? stopping : ChangePoint{begin + at, end - 1};
}

}  // namespace rdmabench
