#include "analysis/groups.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/cell_region.hpp"
#include "base/text.hpp"

namespace rdmabench {
namespace {

constexpr std::size_t kMaxSeeds = 40;
constexpr std::size_t kMaxGroups = 8;

}  // namespace

std::vector<CellGroup> group_cells(const std::vector<GroupItem>& items) {
  const auto heaviest_first = [&](std::size_t i) { return -items[i].weight; };
  std::vector<std::size_t> inside;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (items[i].membership == GroupItem::kMatches) inside.push_back(i);
  }
  std::ranges::stable_sort(inside, {}, heaviest_first);

  std::vector<CellGroup> candidates;
  std::vector<bool> covered(items.size());
  for (const std::size_t seed : inside) {
    if (covered[seed] || candidates.size() == kMaxSeeds) continue;
    for (const std::size_t member :
         candidates.emplace_back(group_around(items, items[seed])).members)
      covered[member] = true;
  }

  // Greedily choose the group that covers the most weight not yet covered.
  std::vector<CellGroup> groups;
  covered.assign(items.size(), false);
  const auto added = [&](const CellGroup& group) {
    double sum = 0;
    for (const std::size_t member : group.members)
      sum += covered[member] ? 0 : 1e-6 + items[member].weight;
    return sum;
  };
  while (groups.size() < kMaxGroups && !candidates.empty()) {
    const CellGroup& best = *std::ranges::max_element(candidates, {}, added);
    if (added(best) == 0) break;
    for (const std::size_t member : best.members) covered[member] = true;
    std::ranges::stable_sort(groups.emplace_back(best).members, {}, heaviest_first);
  }
  std::erase_if(inside, [&](std::size_t i) { return covered[i]; });
  if (!inside.empty()) {
    groups.push_back({fmt::format("{}, such as that of {}", counted(inside.size(), "more figure"),
                                  describe(*items[inside[0]].cell)),
                      inside, true});
  }
  return groups;
}

std::string changes_text(const std::vector<double>& changes_pct) {
  const auto [min, max] = std::ranges::minmax(changes_pct);
  const bool falling = max <= 0;
  const std::string first = fmt::format("{:+.1f}%", falling ? max : min);
  const std::string last = fmt::format("{:+.1f}%", falling ? min : max);
  return first == last ? first : first + " to " + last;
}

}  // namespace rdmabench
