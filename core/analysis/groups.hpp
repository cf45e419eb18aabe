#pragma once

#include <string>
#include <vector>

#include "model/result.hpp"

/// Says in few words which cells something holds for.
namespace rdmabench {

struct GroupItem {
  enum Membership {
    kMatches,
    kDoesNotMatch,  ///< a group takes in few of these
    kUndecided,     ///< a group may take in any number
    kIgnored,       ///< as if it were not there
  };

  const Cell* cell = nullptr;
  Metric metric = Metric::kBandwidth;
  Membership membership = kDoesNotMatch;
  double weight = 0;  ///< heavier cases come first
};

struct CellGroup {
  std::string text;                  ///< `all 24 dmabuf cells of 64 KiB and up`
  std::vector<std::size_t> members;  ///< the heaviest first
  bool leftovers = false;            ///< the rest, which share nothing
};

/// A few groups that hold all the cases that are inside. One that spans others says how many
/// of its cells are meant.
std::vector<CellGroup> group_cells(const std::vector<GroupItem>& items);

/// `-53.7%`, or `-53.7% to -20.1%`. Needs at least one.
std::string changes_text(const std::vector<double>& changes_pct);

}  // namespace rdmabench
