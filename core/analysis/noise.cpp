#include "analysis/noise.hpp"

#include <algorithm>
#include <cmath>

#include "model/statistics.hpp"

namespace rdmabench {
namespace {

double median_step(std::span<const double> logs) {
  std::vector<double> steps(logs.size() - 1);
  for (std::size_t i = 0; i < steps.size(); ++i) steps[i] = std::abs(logs[i + 1] - logs[i]);
  return median_in_place(steps);
}

/// The mean distance between values that are `lag` apart, of those distances below `limit`.
double mean_step(std::span<const double> logs, std::size_t lag, double limit) {
  double sum = 0;
  double count = 0;
  for (std::size_t i = lag; i < logs.size(); ++i) {
    const double step = std::abs(logs[i] - logs[i - lag]);
    sum += step < limit ? step : 0;
    count += step < limit ? 1 : 0;
  }
  return count > 0 ? sum / count : 0;
}

/// A step of this many times the median one is not noise.
constexpr double kOutlyingStep = 6;

}  // namespace

double widened_noise(double own, double of_median_cell) {
  return std::max(std::clamp(of_median_cell, own, kMaxWidening * own), kMinNoise);
}

std::vector<double> without_spikes(std::span<const double> logs) {
  const double far = kOutlyingStep * median_step(logs);
  std::vector<double> clamped(logs.begin(), logs.end());
  for (std::size_t i = 0; i < logs.size(); ++i) {
    const auto [min, max] =
        std::minmax(logs[i == 0 ? 2 : i - 1], logs[i + 1 == logs.size() ? i - 2 : i + 1]);
    if (logs[i] < min - far || logs[i] > max + far) clamped[i] = std::clamp(logs[i], min, max);
  }
  return clamped;
}

double noise_from_steps(std::span<const double> logs) {
  constexpr double kMedianStepInDeviations = 0.954;  // of normal noise
  return median_step(logs) / kMedianStepInDeviations;
}

double lag_one_correlation(std::span<const double> residuals) {
  double products = 0;
  double squares = 0;
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    products += i == 0 ? 0 : residuals[i] * residuals[i - 1];
    squares += residuals[i] * residuals[i];
  }
  return squares > 0 ? products / squares : 0;
}

void CorrelationEstimate::add(std::span<const double> logs) {
  constexpr std::size_t kMinValues = 8;
  if (logs.size() < kMinValues) return;
  const double limit = kOutlyingStep * median_step(logs);
  const double single = mean_step(logs, 1, limit);
  const double twice = mean_step(logs, 2, limit);
  if (single <= 0) return;
  const double weight = static_cast<double>(logs.size()) / (single + twice);
  single_steps_ += weight * single;
  double_steps_ += weight * twice;
}

double CorrelationEstimate::value() const {
  constexpr double kMaxCorrelation = 0.8;
  if (single_steps_ <= 0) return 0;
  // With a correlation of r, a step of two runs has 1 + r times the variance of a step of one.
  return std::clamp(std::pow(double_steps_ / single_steps_, 2) - 1, 0.0, kMaxCorrelation);
}

double variance_inflation(double correlation, double count) {
  const double r = correlation;
  return (1 + r) / (1 - r) - 2 * r * (1 - std::pow(r, count)) / (count * (1 - r) * (1 - r));
}

double correlated_freedom(double correlation, double freedom) {
  const double squared = correlation * correlation;
  return std::max(1.0, freedom * (1 - squared) / (1 + squared));
}

}  // namespace rdmabench
