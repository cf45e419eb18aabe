#pragma once

#include <cstddef>
#include <span>
#include <vector>

/// The noise between one run's figure and the next. All of this works on logarithms.
namespace rdmabench {

/// No figure is taken to be steadier than this standard deviation.
constexpr double kMinNoise = 0.002;

/// Among hundreds of cells, some look far too steady by luck, and those cause most false alarms. So
/// a cell's noise is raised towards that of the median cell, by this factor at most.
constexpr double kMaxWidening = 1.3;
double widened_noise(double own, double of_median_cell);

/// Replaces each value that is far above or far below both its neighbours by the nearer of them.
/// Needs three values.
std::vector<double> without_spikes(std::span<const double> logs);

/// The standard deviation, judged by the median step from one value to the next, so that a change
/// of level does not count. Needs two values.
double noise_from_steps(std::span<const double> logs);

/// Each value's correlation with the one before it. The values must have a mean of about 0.
double lag_one_correlation(std::span<const double> residuals);

/// Estimates that correlation from many series at once, for one series says little about it. It
/// compares steps of two runs with steps of one, so changes of level hardly affect it.
class CorrelationEstimate {
 public:
  void add(std::span<const double> logs);
  /// From 0 to 0.8.
  [[nodiscard]] double value() const;

 private:
  double single_steps_ = 0;
  double double_steps_ = 0;
};

/// How many times larger the variance of the mean of `count` values is than if they were
/// independent.
double variance_inflation(double correlation, double count);

/// The degrees of freedom that a variance really has, when its values are correlated.
double correlated_freedom(double correlation, double freedom);

}  // namespace rdmabench
