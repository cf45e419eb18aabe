#pragma once

#include <vector>

#include "analysis/effects.hpp"

namespace rdmabench {

/// The fewest conditions on other axes that hold for all cells `with` an effect, and rule out as
/// many as they can of those `without` it. Cells in neither list count for nothing.
std::vector<EffectCondition> separating_conditions(const SweepGrid& grid, std::size_t effect_axis,
                                                   const GridLine& with, GridLine without);

}  // namespace rdmabench
