#include "analysis/effect_conditions.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace rdmabench {
namespace {

/// The values that the cells `with` the effect have. A range goes on to the end of its axis unless
/// a cell `without` the effect is on that side.
EffectCondition condition_on(const SweepGrid& grid, std::size_t axis, const GridLine& with,
                             const GridLine& without) {
  std::set<std::size_t> seen;
  for (const GridCell* cell : with) seen.insert(cell->at[axis]);
  if (!grid.axes()[axis].ordered()) return {axis, {seen.begin(), seen.end()}};
  std::size_t first = 0;
  std::size_t last = grid.axes()[axis].values.size() - 1;
  for (const GridCell* cell : without) {
    if (cell->at[axis] < *seen.begin()) first = *seen.begin();
    if (cell->at[axis] > *seen.rbegin()) last = *seen.rbegin();
  }
  EffectCondition range{axis, std::vector<std::size_t>(last - first + 1)};
  std::iota(range.values.begin(), range.values.end(), first);
  return range;
}

bool rules_out(const EffectCondition& condition, const GridCell* cell) {
  return !std::ranges::binary_search(condition.values, cell->at[condition.axis]);
}

}  // namespace

std::vector<EffectCondition> separating_conditions(const SweepGrid& grid, std::size_t effect_axis,
                                                   const GridLine& with, GridLine without) {
  std::vector<EffectCondition> conditions;
  while (true) {
    EffectCondition strongest;
    std::ptrdiff_t max_ruled_out = 0;
    for (std::size_t axis = 0; axis < grid.axes().size(); ++axis) {
      if (axis == effect_axis) continue;
      EffectCondition condition = condition_on(grid, axis, with, without);
      const auto ruled_out = std::ranges::count_if(
          without, [&](const GridCell* cell) { return rules_out(condition, cell); });
      if (ruled_out <= max_ruled_out) continue;
      max_ruled_out = ruled_out;
      strongest = std::move(condition);
    }
    if (max_ruled_out == 0) break;
    std::erase_if(without, [&](const GridCell* cell) { return rules_out(strongest, cell); });
    conditions.push_back(std::move(strongest));
  }
  std::ranges::sort(conditions, {}, &EffectCondition::axis);
  return conditions;
}

}  // namespace rdmabench
