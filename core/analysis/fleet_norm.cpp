#include "analysis/fleet_norm.hpp"

#include <algorithm>
#include <cmath>

#include "model/statistics.hpp"

namespace rdmabench {
namespace {

/// For a normal distribution: the standard deviation over the median deviation, and the standard
/// error of a median over that of a mean.
constexpr double kSigmaPerDeviation = 1.4826;
constexpr double kMedianPenalty = 1.2533;

}  // namespace

/// One slow node among four spoils half of the pairs, so the plain median would be off. This starts
/// at the better quartile, and repeatedly takes the median of the figures near it: those within the
/// threshold, or within three times the noise.
FleetNorm fleet_norm_of(std::vector<double> figures, bool lower_is_better, double threshold_pct,
                        std::size_t min_for_noise) {
  std::ranges::sort(figures);
  const std::size_t quarter = (figures.size() - 1) / 4;
  FleetNorm norm{figures[lower_is_better ? quarter : figures.size() - 1 - quarter]};
  for (int pass = 0; pass < 6; ++pass) {
    const auto deviation = [&](double figure) {
      return std::abs(worse_by_pct(figure, norm.value, lower_is_better));
    };
    std::vector<double> near = figures;
    std::erase_if(near, [&](double figure) {
      return deviation(figure) > std::max(threshold_pct, 3 * norm.noise_pct);
    });
    if (near.empty()) break;
    norm.value = median(near);
    std::ranges::transform(near, near.begin(), deviation);
    if (near.size() >= min_for_noise) norm.noise_pct = kSigmaPerDeviation * median(near);
  }
  return norm;
}

double noise_limit_pct(const FleetNorm& norm, std::size_t pairs, std::size_t figures) {
  // The normal tail beyond z is under exp(-z²/2).
  const double sigmas = std::sqrt(2 * std::log(1000.0 * static_cast<double>(figures)));
  return sigmas * norm.noise_pct *
         std::min(1.0, kMedianPenalty / std::sqrt(static_cast<double>(pairs)));
}

}  // namespace rdmabench
