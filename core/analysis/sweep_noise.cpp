#include "analysis/sweep_noise.hpp"

#include <algorithm>
#include <cmath>

#include "model/statistics.hpp"

namespace rdmabench {
namespace {

constexpr double kFalseEffectChance = 0.01;
/// What stands for the noise where a sweep has neither repetitions nor enough cells to show it.
constexpr double kAssumedError = 0.02;
constexpr double kAssumedTailError = 0.05;

std::vector<double> repetition_logs(const CellResult& result, Metric metric) {
  std::vector<double> logs;
  for (const Sample& sample : result.samples) {
    if (const double value = sample.figures[metric].value_or(0); value > 0)
      logs.push_back(std::log(value));
  }
  return logs;
}

/// The root mean square without the largest tenth, so that one erratic cell hides no other's
/// effect.
double typical_error(std::vector<double> errors) {
  std::ranges::sort(errors);
  errors.resize(errors.size() - errors.size() / 10);
  for (double& error : errors) error *= error;
  return std::sqrt(mean(errors));
}

/// For each square of four neighbouring cells, how much the step along one axis differs between the
/// two sides of the square.
std::vector<double> step_differences(const SweepGrid& grid, Metric metric) {
  std::vector<double> differences;
  for (const GridCell& corner : grid.cells()) {
    const auto log_at = [&](std::initializer_list<std::size_t> steps) {
      GridPosition position = corner.at;
      for (const std::size_t axis : steps) ++position[axis];
      const GridCell* cell = grid.find(position);
      return cell != nullptr ? std::log(figure_of(*cell, metric)) : NAN;
    };
    for (std::size_t a = 0; a < corner.at.size(); ++a) {
      const double step = log_at({a}) - log_at({});
      for (std::size_t b = 0; b < a && std::isfinite(step); ++b) {
        const double difference = std::abs(log_at({a, b}) - log_at({b}) - step);
        if (std::isfinite(difference)) differences.push_back(difference);
      }
    }
  }
  return differences;
}

/// The noise that the grid itself shows, which includes what all repetitions of a cell share. In
/// most squares a setting has the same effect on both sides, so the smaller differences are noise.
std::optional<double> error_from_neighbours(const SweepGrid& grid, Metric metric) {
  constexpr std::size_t kMinSquares = 24;
  constexpr double kLowerQuartileInErrors = 0.6373;  // of the sum of four normal errors
  constexpr double kMaxError = 0.05;                 // more than this is taken for real effects
  std::vector<double> differences = step_differences(grid, metric);
  if (differences.size() < kMinSquares) return std::nullopt;
  const auto quartile = differences.begin() + std::ssize(differences) / 4;
  std::ranges::nth_element(differences, quartile);
  return std::min(*quartile / kLowerQuartileInErrors, kMaxError);
}

/// The ordered pairs of cells that differ in one axis.
double count_comparisons(const SweepGrid& grid) {
  std::size_t count = 0;
  for (std::size_t axis = 0; axis < grid.axes().size(); ++axis) {
    for (const GridLine& line : grid.lines_along(axis)) count += line.size() * (line.size() - 1);
  }
  return static_cast<double>(std::max<std::size_t>(count, 1));
}

double t_exceeded_with(double chance, double freedom) {
  double t = 2;
  while (student_tail(t, freedom) > chance) t *= 1.02;
  return t;
}

}  // namespace

SweepNoise::SweepNoise(const SweepGrid& grid, Metric metric) : first_cell_(grid.cells().data()) {
  std::vector<double> measured;
  double freedom = 0;
  for (const GridCell& cell : grid.cells()) {
    const std::vector<double> logs = repetition_logs(*cell.result, metric);
    const auto count = static_cast<double>(logs.size());
    errors_.push_back(count < 2 ? NAN : std::sqrt(variance(logs) / count));
    if (count < 2) continue;
    measured.push_back(errors_.back());
    freedom += count - 1;
  }
  const std::optional<double> shown = error_from_neighbours(grid, metric);
  // A few repetitions often agree by chance, so no cell counts as steadier than is typical.
  const double least = std::max(measured.empty() ? 0 : typical_error(measured), shown.value_or(0));
  const double assumed = metric == Metric::kLatP99 ? kAssumedTailError : kAssumedError;
  for (double& error : errors_)
    error = std::max(least, !std::isnan(error) ? error : shown ? 0 : assumed);
  if (measured.empty()) freedom = shown ? static_cast<double>(errors_.size()) / 8 : 1000;
  critical_t_ = t_exceeded_with(kFalseEffectChance / count_comparisons(grid), freedom);
}

double SweepNoise::between(const GridCell& a, const GridCell& b) const {
  return std::hypot(errors_[static_cast<std::size_t>(&a - first_cell_)],
                    errors_[static_cast<std::size_t>(&b - first_cell_)]);
}

}  // namespace rdmabench
