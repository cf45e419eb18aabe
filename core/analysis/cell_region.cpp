#include "analysis/cell_region.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/sweep_grid.hpp"
#include "analysis/twins.hpp"
#include "base/text.hpp"

namespace rdmabench {
namespace {

bool is_memory_axis(Axis axis) { return std::ranges::count(kMemoryAxes, axis) != 0; }

/// The cells that have one of the allowed values on every axis. It starts as the seed alone, and
/// takes in more values for as long as they add mostly matching cells.
class Region {
 public:
  Region(const std::vector<GroupItem>& items, const GroupItem& seed) : seed_(seed) {
    for (const GroupItem& item : items) {
      if (item.metric == seed.metric && item.membership != GroupItem::kIgnored &&
          item.cell->unknown_axes == seed.cell->unknown_axes)
        add_neighbour(item);
    }
    // The defaults of the derived axes follow the others, so they must not hold those back.
    for (const Axis axis : kDerivedAxes) try_adding(axis, values_of(axis).all);
    // One cell that does not match can block a value while the region is narrow, and be outnumbered
    // once it is wider. So each step is tried several times.
    for (int round = 0; round < 3; ++round) {
      grow_along(Axis::kSize);
      for (const AxisInfo& row : all_axes()) {
        if (!is_memory_axis(row.axis)) grow_along(row.axis);
      }
      for (const Axis axis : kMemoryAxes) grow_along(axis);
    }
    for (const AxisInfo& row : all_axes()) drop_values_without_a_match(row.axis);
    for (const Axis axis : kDerivedAxes) free_if_it_excludes_nothing(axis);
    for (const AxisInfo& row : all_axes()) free_if_it_excludes_nothing(row.axis);
  }

  [[nodiscard]] CellGroup group(const std::vector<GroupItem>& items) const {
    CellGroup group;
    std::size_t spanned = 0;
    std::set<std::pair<Memory, Memory>> memories;
    for (const auto& [item, outside] : neighbours_) {
      if (outside != 0) continue;
      ++spanned;
      memories.emplace(item->cell->memory(End::kClient), item->cell->memory(End::kServer));
      if (item->membership == GroupItem::kMatches)
        group.members.push_back(static_cast<std::size_t>(item - items.data()));
    }
    if (group.members.size() == 1) {
      group.text = describe(*seed_.cell);
      return group;
    }
    const bool one_memory =
        memories.size() == 1 && *memories.begin() != std::pair(Memory::kUnknown, Memory::kUnknown);
    group.text = group.members.size() == spanned
                     ? (spanned == 2 ? "both " : fmt::format("all {} ", spanned))
                     : fmt::format("{} of the {} ", group.members.size(), spanned);
    if (one_memory) group.text += memory_label(*seed_.cell) + " ";
    if (is_limited(Axis::kOp)) group.text += values_text(Axis::kOp, " and ") + " ";
    group.text += "cells" + sizes_text() + conditions(one_memory);
    return group;
  }

 private:
  using Values = std::set<AxisValue>;
  struct AxisValues {
    Values all;
    Values allowed;
  };
  struct Neighbour {
    const GroupItem* item;
    std::uint64_t outside;  ///< a bit for each axis on which its value is not allowed
  };

  static std::uint64_t bit(Axis axis) { return std::uint64_t{1} << static_cast<unsigned>(axis); }
  AxisValues& values_of(Axis axis) { return axes_[static_cast<std::size_t>(axis)]; }
  [[nodiscard]] const AxisValues& values_of(Axis axis) const {
    return axes_[static_cast<std::size_t>(axis)];
  }
  [[nodiscard]] bool is_limited(Axis axis) const {
    return values_of(axis).allowed.size() < values_of(axis).all.size();
  }

  void add_neighbour(const GroupItem& item) {
    Neighbour& neighbour = neighbours_.emplace_back(Neighbour{&item, 0});
    for (const AxisInfo& row : all_axes()) {
      const AxisValue value = (*item.cell)[row.axis];
      values_of(row.axis).all.insert(value);
      if (&item == &seed_) values_of(row.axis).allowed = {value};
      if (value != (*seed_.cell)[row.axis]) neighbour.outside |= bit(row.axis);
    }
  }

  void allow(Axis axis, Values values) {
    for (auto& [item, outside] : neighbours_)
      outside = values.contains((*item->cell)[axis]) ? outside & ~bit(axis) : outside | bit(axis);
    values_of(axis).allowed = std::move(values);
  }

  /// A cell whose twin is too slow to show the seed's limit does not speak against that limit.
  [[nodiscard]] bool speaks_against(const GroupItem& item) const {
    const bool hidden = seed_.gbps && item.min_gbps && *seed_.gbps >= *item.min_gbps;
    return item.membership == GroupItem::kDoesNotMatch && !hidden;
  }

  /// The values must add at least five matching cells for each one that speaks against them.
  bool try_adding(Axis axis, Values values) {
    constexpr std::size_t kMatchesForEachOther = 5;
    if (std::ranges::includes(values_of(axis).allowed, values)) return true;
    std::size_t matches = 0;
    std::size_t others = 0;
    for (const auto& [item, outside] : neighbours_) {
      if (outside != bit(axis) || !values.contains((*item->cell)[axis])) continue;
      matches += item->membership == GroupItem::kMatches ? 1 : 0;
      others += speaks_against(*item) ? 1U : 0U;
    }
    if (others * kMatchesForEachOther > matches) return false;
    values.insert(values_of(axis).allowed.begin(), values_of(axis).allowed.end());
    allow(axis, std::move(values));
    return true;
  }

  /// The allowed values of an axis such as size or qps stay a range without holes.
  void grow_along(Axis axis) {
    const Values& all = values_of(axis).all;
    if (axis != Axis::kSize && try_adding(axis, all)) return;
    if (!GridAxis::is_amount(axis)) {
      for (const AxisValue value : all) try_adding(axis, {value});
      return;
    }
    const auto seed = all.find((*seed_.cell)[axis]);
    for (auto value = seed; value != all.end() && try_adding(axis, {*value});) ++value;
    for (auto value = std::reverse_iterator(seed);
         value != all.rend() && try_adding(axis, {*value});)
      ++value;
  }

  /// So that the description names no value at which every cell is fine.
  void drop_values_without_a_match(Axis axis) {
    Values kept;
    for (const auto& [item, outside] : neighbours_) {
      if (outside == 0 && item->membership != GroupItem::kDoesNotMatch)
        kept.insert((*item->cell)[axis]);
    }
    const Values& all = values_of(axis).all;
    if (GridAxis::is_amount(axis)) kept.insert(all.find(*kept.begin()), all.find(*kept.rbegin()));
    if (kept != values_of(axis).allowed) allow(axis, std::move(kept));
  }

  void free_if_it_excludes_nothing(Axis axis) {
    if (is_limited(axis) && std::ranges::count(neighbours_, bit(axis), &Neighbour::outside) == 0)
      allow(axis, values_of(axis).all);
  }

  [[nodiscard]] std::string values_text(Axis axis, std::string_view separator) const {
    std::vector<std::string> texts;
    for (const AxisValue value : values_of(axis).allowed) texts.push_back(value_text(axis, value));
    return GridAxis::is_amount(axis) && texts.size() > 2 ? texts.front() + ".." + texts.back()
                                                         : joined(texts, separator);
  }

  [[nodiscard]] std::string sizes_text() const {
    const AxisValue min = *values_of(Axis::kSize).allowed.begin();
    const AxisValue max = *values_of(Axis::kSize).allowed.rbegin();
    bool smaller = false;
    bool larger = false;
    for (const auto& [item, outside] : neighbours_) {
      if (outside == bit(Axis::kSize)) ((*item->cell)[Axis::kSize] < min ? smaller : larger) = true;
    }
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
      const bool said = row.axis == Axis::kOp || row.axis == Axis::kSize ||
                        (memory_said && is_memory_axis(row.axis));
      if (is_limited(row.axis) && !said)
        parts.push_back(fmt::format("{}={}", row.name, values_text(row.axis, ",")));
    }
    if (!seed_.cell->unknown_axes.empty()) parts.push_back(unknown_axes_label(*seed_.cell));
    return parts.empty() ? "" : " with " + joined(parts, " ");
  }

  const GroupItem& seed_;
  std::vector<Neighbour> neighbours_;
  std::array<AxisValues, kAxisCount> axes_;
};

}  // namespace

CellGroup group_around(const std::vector<GroupItem>& items, const GroupItem& seed) {
  return Region(items, seed).group(items);
}

}  // namespace rdmabench
