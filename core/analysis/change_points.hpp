#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace rdmabench {

/// A level must last for this many values.
constexpr std::size_t kMinSegmentLength = 3;
constexpr double kMinChangePointPct = 3;

/// Where a series of figures moves from one level to another, in one step or by drifting.
struct ChangePoint {
  std::size_t at = 0;     ///< the index of the first value that has left the old level
  std::size_t until = 0;  ///< of the first that is at the new level; `at`, for a step
  double before = 0;      ///< the levels on either side
  double after = 0;

  [[nodiscard]] bool gradual() const { return until > at; }
  [[nodiscard]] double change_pct() const { return 100 * (after - before) / before; }
};

/// Finds where the level changes by 3% or more. The values must be above 0. docs/gate.md describes
/// the method.
std::vector<ChangePoint> find_change_points(std::span<const double> values);

/// Replaces the change points between `at` and `until` by one drift. Does nothing if there are
/// none, if any of them goes the other way, or if the values fit the drift clearly worse.
void join_drift(std::span<const double> values, std::size_t at, std::size_t until, bool rises,
                std::vector<ChangePoint>& points);

/// How much worse the values fit if the step is moved to the index `to`, as a log-likelihood ratio
/// under normal noise.
double cost_of_moving(std::span<const double> values, const ChangePoint& point, std::size_t to);

}  // namespace rdmabench
