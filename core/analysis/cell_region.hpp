#pragma once

#include <vector>

#include "analysis/groups.hpp"

namespace rdmabench {

/// The largest group around a matching item that a few words can describe: for each axis, a range
/// or a list of values. `seed` must be one of `items`.
CellGroup group_around(const std::vector<GroupItem>& items, const GroupItem& seed);

}  // namespace rdmabench
