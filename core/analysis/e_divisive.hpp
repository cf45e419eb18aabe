#pragma once

#include <span>
#include <vector>

namespace rdmabench {

/// The indices at which the values' distribution changes, in order. The method is E-divisive
/// (Matteson and James, 2014), with a seeded permutation test at p ≤ 0.001. That test takes the
/// values' noise to be independent.
std::vector<std::size_t> e_divisive_cuts(std::span<const double> logs);

}  // namespace rdmabench
