#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace rdmabench {

/// A level must last for this many values.
constexpr std::size_t kMinSegmentLength = 3;

/// Where a series of figures moves from one level to another.
struct ChangePoint {
  std::size_t at = 0;  ///< the index of the first value at the new level
  double before = 0;   ///< the medians of the segments on either side
  double after = 0;

  [[nodiscard]] double change_pct() const { return 100 * (after - before) / before; }
};

/// Finds where the level changes by 3% or more. The values must be above 0. The method is
/// E-divisive (Matteson and James, 2014) on the logarithms, with a seeded permutation test at p ≤
/// 0.001.
std::vector<ChangePoint> find_change_points(std::span<const double> values);

/// How much worse the values fit if the change point is moved to the index `to`, as a
/// log-likelihood ratio under normal noise.
double cost_of_moving(std::span<const double> values, const ChangePoint& point, std::size_t to);

}  // namespace rdmabench
