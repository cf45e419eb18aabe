#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/result.hpp"

/// Describes a set of cells in a few words, such as those that have a gap.
namespace rdmabench {

/// One figure of one cell.
struct GroupItem {
  enum Membership {
    kMatches,       ///< it is in the set to be described
    kDoesNotMatch,  ///< not in the set; a group may include a few, as in "22 of the 24"
    kUndecided,     ///< not in the set; a group may include any number of these
    kIgnored,       ///< it is not counted at all
  };

  const Cell* cell = nullptr;
  Metric metric = Metric::kBandwidth;
  Membership membership = kDoesNotMatch;
  double weight = 0;  ///< how much it matters, such as the size of its change
  /// For a bandwidth that is compared with a twin's: its own, and the least that is no gap. A limit
  /// that holds one cell above another's least cannot show in that other cell.
  std::optional<double> gbps = std::nullopt;
  std::optional<double> min_gbps = std::nullopt;
};

struct CellGroup {
  std::string text;                  ///< `all 24 dmabuf cells of 64 KiB and up`
  std::vector<std::size_t> members;  ///< indices of items, the greatest weight first
  bool leftovers = false;            ///< these fit no other group, and have nothing in common
};

/// A few groups that together hold all the matching items. A group whose description also spans
/// other cells says so: `22 of the 24 dmabuf cells`.
std::vector<CellGroup> group_cells(const std::vector<GroupItem>& items);

/// `-53.7%`, or `-53.7% to -20.1%`. Needs at least one.
std::string changes_text(const std::vector<double>& changes_pct);

}  // namespace rdmabench
