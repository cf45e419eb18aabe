#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "model/cell.hpp"
#include "model/fleet_plan.hpp"

/// Which ends explain the bad pairs of one cell on one rail.
namespace rdmabench {

struct PairScore {
  NodePair pair;
  double worse_pct = 0;  ///< than the fleet
};

struct BlamedEnd {
  std::size_t node = 0;
  std::optional<End> role;       ///< if it is fine in the other one
  std::vector<std::size_t> bad;  ///< places among the scores, the worst last
  std::size_t pairs = 0;         ///< in that role, bad or not
};

struct Blame {
  std::vector<BlamedEnd> ends;
  std::vector<std::size_t> links;  ///< bad pairs that no end explains
  std::vector<bool> explained;     ///< for each score, whether a blamed end is its cause
};

/// `limit(n)` is how much worse the median of n pairs must be to count.
Blame assign_blame(std::span<const PairScore> scores, std::size_t nodes,
                   const std::function<double(std::size_t)>& limit);

}  // namespace rdmabench
