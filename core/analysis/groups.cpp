#include "analysis/groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace rdmabench {
namespace {

constexpr std::size_t kMaxSeeds = 40;
constexpr std::size_t kMaxGroups = 8;

/// These are freed first, since their defaults follow other axes. The memory axes are freed last.
constexpr std::array kDerivedDefaults{Axis::kCqMod, Axis::kInline, Axis::kImmediate,
                                      Axis::kRelaxedOrdering};

/// The cells that equal a seed cell on the fixed axes and lie within a range of sizes. It starts as
/// the seed alone, and grows by freeing axes and adding sizes for as long as that adds mostly
/// matching cells.
class Region {
 public:
  Region(const std::vector<GroupItem>& items, const GroupItem& seed) : seed_(*seed.cell) {
    std::set<AxisValue> sizes;
    for (const GroupItem& item : items) {
      if (item.metric != seed.metric || item.membership == GroupItem::kIgnored ||
          item.cell->unknown_axes != seed_.unknown_axes)
        continue;
      Neighbour& neighbour =
          neighbours_.emplace_back(Neighbour{&item, 0, (*item.cell)[Axis::kSize]});
      for (const AxisInfo& row : all_axes()) {
        if (row.axis != Axis::kSize && (*item.cell)[row.axis] != seed_[row.axis])
          neighbour.differs |= bit(row.axis);
      }
      fixed_axes_ |= neighbour.differs;
      sizes.insert(neighbour.size);
    }
    min_size_ = max_size_ = seed_[Axis::kSize];
    for (const Axis axis : kDerivedDefaults) try_freeing(axis);
    // One cell that does not match can block a size while the region is narrow, and be outnumbered
    // once more axes are free. So each step is tried several times.
    for (int round = 0; round < 3; ++round) {
      for (auto size = sizes.upper_bound(max_size_);
           size != sizes.end() && try_size(max_size_, *size);)
        ++size;
      for (auto size = std::make_reverse_iterator(sizes.find(min_size_));
           size != sizes.rend() && try_size(min_size_, *size);)
        ++size;
      for (const AxisInfo& row : all_axes()) {
        if (std::ranges::count(kMemoryAxes, row.axis) == 0) try_freeing(row.axis);
      }
      for (const Axis axis : kMemoryAxes) try_freeing(axis);
    }
  }

  [[nodiscard]] CellGroup group(const std::vector<GroupItem>& items) const {
    CellGroup group;
    std::size_t spanned = 0;
    std::set<std::pair<Memory, Memory>> memories;
    std::set<AxisValue> sizes;
    bool smaller = false;
    bool larger = false;
    for (const Neighbour& neighbour : neighbours_) {
      if ((neighbour.differs & fixed_axes_) != 0) continue;
      smaller = smaller || neighbour.size < min_size_;
      larger = larger || neighbour.size > max_size_;
      if (!contains(neighbour)) continue;
      ++spanned;
      sizes.insert(neighbour.size);
      const Cell& cell = *neighbour.item->cell;
      memories.emplace(cell.memory(End::kClient), cell.memory(End::kServer));
      if (neighbour.item->membership == GroupItem::kMatches)
        group.members.push_back(static_cast<std::size_t>(neighbour.item - items.data()));
    }
    if (group.members.size() == 1) {
      group.text = describe(seed_);
      return group;
    }
    const bool one_memory =
        memories.size() == 1 && *memories.begin() != std::pair(Memory::kUnknown, Memory::kUnknown);
    group.text = group.members.size() == spanned
                     ? (spanned == 2 ? "both " : fmt::format("all {} ", spanned))
                     : fmt::format("{} of the {} ", group.members.size(), spanned);
    if (one_memory) group.text += memory_label(seed_) + " ";
    if (is_fixed(Axis::kOp)) group.text += value_text(Axis::kOp, seed_[Axis::kOp]) + " ";
    group.text += "cells" + sizes_text(*sizes.begin(), *sizes.rbegin(), smaller, larger) +
                  conditions(one_memory);
    return group;
  }

 private:
  struct Neighbour {
    const GroupItem* item;
    std::uint64_t differs;  ///< a bit for each axis on which it differs from the seed
    AxisValue size;
  };

  static std::uint64_t bit(Axis axis) { return std::uint64_t{1} << static_cast<unsigned>(axis); }
  [[nodiscard]] bool is_fixed(Axis axis) const { return (fixed_axes_ & bit(axis)) != 0; }

  [[nodiscard]] bool contains(const Neighbour& neighbour) const {
    return (neighbour.differs & fixed_axes_) == 0 && min_size_ <= neighbour.size &&
           neighbour.size <= max_size_;
  }

  /// Whether to keep the last widening: it must have added at least five matching cells for each
  /// one that does not match.
  bool keeps_growth() {
    constexpr std::size_t kInsideForEachOutside = 5;
    std::size_t inside = 0;
    std::size_t outside = 0;
    for (const Neighbour& neighbour : neighbours_) {
      if (!contains(neighbour)) continue;
      inside += neighbour.item->membership == GroupItem::kMatches ? 1 : 0;
      outside += neighbour.item->membership == GroupItem::kDoesNotMatch ? 1 : 0;
    }
    if ((outside - outside_) * kInsideForEachOutside > inside - inside_) return false;
    inside_ = inside;
    outside_ = outside;
    return true;
  }

  void try_freeing(Axis axis) {
    if (!is_fixed(axis)) return;
    fixed_axes_ ^= bit(axis);
    if (!keeps_growth()) fixed_axes_ ^= bit(axis);
  }

  bool try_size(AxisValue& bound, AxisValue size) {
    const AxisValue before = std::exchange(bound, size);
    if (!keeps_growth()) bound = before;
    return bound == size;
  }

  static std::string sizes_text(AxisValue min, AxisValue max, bool smaller, bool larger) {
    const std::string from = value_label(Axis::kSize, min);
    const std::string to = value_label(Axis::kSize, max);
    if (!smaller && !larger) return "";
    if (min == max) return " of " + from;
    if (smaller && larger) return fmt::format(" of {} to {}", from, to);
    return smaller ? fmt::format(" of {} and up", from) : " of up to " + to;
  }

  [[nodiscard]] std::string conditions(bool memory_said) const {
    std::vector<std::string> parts;
    for (const AxisInfo& row : all_axes()) {
      const bool said =
          row.axis == Axis::kOp || (memory_said && std::ranges::count(kMemoryAxes, row.axis) != 0);
      if (is_fixed(row.axis) && !said)
        parts.push_back(fmt::format("{}={}", row.name, value_text(row.axis, seed_[row.axis])));
    }
    if (!seed_.unknown_axes.empty()) parts.push_back(unknown_axes_label(seed_));
    return parts.empty() ? "" : " with " + joined(parts, " ");
  }

  Cell seed_;
  std::vector<Neighbour> neighbours_;
  std::uint64_t fixed_axes_ = 0;
  AxisValue min_size_ = 0;
  AxisValue max_size_ = 0;
  std::size_t inside_ = 1;
  std::size_t outside_ = 0;
};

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
         candidates.emplace_back(Region(items, items[seed]).group(items)).members)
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
  if (!inside.empty()) groups.push_back({counted(inside.size(), "more figure"), inside, true});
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
