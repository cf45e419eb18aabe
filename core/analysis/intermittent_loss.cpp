#include "analysis/intermittent_loss.hpp"

#include <algorithm>
#include <array>
#include <boost/math/special_functions/binomial.hpp>
#include <cmath>

#include "analysis/noise.hpp"
#include "model/statistics.hpp"

namespace rdmabench {
namespace {

constexpr std::size_t kLongWindow = 22;  ///< holds four weekly losses
constexpr std::size_t kShortWindow = 8;

/// How often the figures go from good to bad, where a level above `threshold` is bad.
std::size_t count_spells(std::span<const PastFigure> figures, std::size_t window,
                         double threshold) {
  std::size_t spells = 0;
  bool bad = false;
  for (const PastFigure& figure : figures.last(std::min(window, figures.size()))) {
    spells += !bad && figure.level > threshold ? 1 : 0;
    bad = figure.level > threshold;
  }
  return spells;
}

/// A two-sample t-test, times the number of ways in which the bad runs could have been chosen.
double p_of_two_levels(std::span<const double> good, std::span<const double> bad,
                       double testbed_noise, const FigureLimits& limits) {
  const auto goods = static_cast<double>(good.size());
  const auto bads = static_cast<double>(bad.size());
  const double squares = (goods - 1) * variance(good) + (bads - 1) * variance(bad);
  const double freedom = goods + bads - 2;
  const double pooled = (squares + kBorrowedRuns * limits.default_noise * limits.default_noise) /
                        (freedom + kBorrowedRuns);
  // Any noise can be cut into a better and a worse half, usually 3 of their own deviations apart
  // and seldom 5. So the gap must stand out from the testbed's noise too. A very clear gap need
  // not, for if every cell comes and goes, that is what the testbed's noise shows.
  constexpr double kMinGap = 5;
  constexpr double kClearGap = 8;
  constexpr double kMinGapInTestbedNoise = 4;
  const double distance = mean(bad) - mean(good);
  const double gap = distance / std::sqrt(std::max(squares / freedom, pooled));
  if (gap < kMinGap || (gap < kClearGap && distance < kMinGapInTestbedNoise * testbed_noise))
    return 1;
  const double t = gap / std::sqrt(1 / goods + 1 / bads);
  // The imaginary runs say nothing about a cell that is much noisier than they are.
  const bool borrows = squares / freedom < 2 * limits.default_noise * limits.default_noise;
  return student_tail(t, freedom + (borrows ? kBorrowedRuns : 0)) *
         boost::math::binomial_coefficient<double>(static_cast<unsigned>(good.size() + bad.size()),
                                                   static_cast<unsigned>(bad.size()));
}

}  // namespace

std::optional<TwoLevels> find_two_levels(std::span<const PastFigure> record, double testbed_noise,
                                         const FigureLimits& limits) {
  const auto window = record.last(std::min(record.size(), kLongWindow));
  const double last = window.back().level;
  std::array<double, kLongWindow> sorted{};
  std::ranges::transform(window, sorted.begin(), &PastFigure::level);
  const auto levels = std::span(sorted).first(window.size());
  const auto best_quartile = levels.begin() + std::ssize(levels) / 4;
  std::ranges::nth_element(levels, best_quartile);
  if (last - *best_quartile < limits.min_lasting_loss) return std::nullopt;
  const double threshold = (last + *best_quartile) / 2;

  TwoLevels found;
  std::vector<double> bad;
  for (const PastFigure& figure : window) {
    (figure.level > threshold ? bad : found.good).push_back(figure.level);
    found.accepted = found.accepted || (figure.accepted && figure.level > (threshold + last) / 2);
  }
  for (std::size_t back = 1; back <= record.size() && back <= found.runs + kShortWindow; ++back) {
    const PastFigure& figure = record[record.size() - back];
    if (figure.level <= threshold) continue;
    found.onset = figure.run;
    found.runs = back;
    ++found.bad_runs;
  }
  const bool recurs = count_spells(window, kShortWindow, threshold) >= 3 ||
                      count_spells(window, kLongWindow, threshold) >= 4;
  // Where nearly all runs are at the bad level, it is the good ones that are the exception.
  if (!recurs || bad.size() > 2 * found.good.size()) return found;
  // One figure that is far worse than the rest has another cause, and must not hide this one.
  if (const auto worst = std::ranges::max_element(bad); *worst - last > last - *best_quartile)
    bad.erase(worst);
  found.p = p_of_two_levels(found.good, bad, testbed_noise, limits);
  return found;
}

}  // namespace rdmabench
