#pragma once

#include <algorithm>
#include <vector>

#include "model/place.hpp"

namespace rdmabench {

/// One axis between two bounds, both included.
struct Bounds {
  Axis axis;
  AxisValue min;
  AxisValue max;
};

/// A choice of cells. It has one clause for each key; a clause lists alternatives; an alternative
/// bounds one axis, or two when it names both ends' memory.
struct Selector {
  using Alternative = std::vector<Bounds>;
  using Clause = std::vector<Alternative>;

  std::vector<Clause> clauses;
  /// The alternatives for each label that it names, such as `client_nic`.
  std::map<std::string, std::vector<std::string>> labels;

  [[nodiscard]] bool matches(const Cell& cell) const {
    const auto within = [&](const Bounds& bounds) {
      return bounds.min <= cell[bounds.axis] && cell[bounds.axis] <= bounds.max;
    };
    const auto has_label = [&](const auto& wanted) {
      return std::ranges::count(wanted.second, fact(labels_of(cell), wanted.first)) != 0;
    };
    return std::ranges::all_of(labels, has_label) &&
           std::ranges::all_of(clauses, [&](const Clause& clause) {
             return std::ranges::any_of(
                 clause, [&](const Alternative& one) { return std::ranges::all_of(one, within); });
           });
  }
};

}  // namespace rdmabench
