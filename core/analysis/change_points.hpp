#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace rdmabench {

constexpr std::size_t kMinSegmentLength = 3;

struct ChangePoint {
  std::size_t at = 0;  ///< the first value at the new level
  double before = 0;   ///< the medians of the segments on either side
  double after = 0;

  [[nodiscard]] double change_pct() const { return 100 * (after - before) / before; }
};

/// Where a series of positive figures changes its level for 3 values or more, by 3% or more.
/// E-divisive (Matteson and James, 2014) on the logarithms, with a seeded permutation test at p ≤
/// 0.001.
std::vector<ChangePoint> find_change_points(std::span<const double> values);

/// How much less likely the values are if the shift is at `to`, as the logarithm of a ratio.
double cost_of_moving(std::span<const double> values, const ChangePoint& point, std::size_t to);

}  // namespace rdmabench
