#include "analysis/groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace rdmabench {
namespace {

constexpr std::size_t kMaxSeeds = 40;
constexpr std::size_t kMaxGroups = 8;

/// Let go first, since their defaults follow other axes. The memory is let go last.
constexpr std::array kFollowers{Axis::kCqMod, Axis::kInline, Axis::kImmediate,
                                Axis::kRelaxedOrdering};

/// The cells that agree with a seed on some axes, and lie within a range of sizes.
class Region {
 public:
  Region(const std::vector<Case>& cases, const Case& seed) : seed_(*seed.cell) {
    std::set<AxisValue> sizes;
    for (const Case& one : cases) {
      if (one.metric != seed.metric || one.standing == Case::kAbsent) continue;
      Neighbour& neighbour = neighbours_.emplace_back(Neighbour{&one, 0, (*one.cell)[Axis::kSize]});
      for (const AxisInfo& row : all_axes()) {
        if (row.axis != Axis::kSize && (*one.cell)[row.axis] != seed_[row.axis])
          neighbour.differs |= bit(row.axis);
      }
      held_ |= neighbour.differs;
      sizes.insert(neighbour.size);
    }
    least_ = most_ = seed_[Axis::kSize];
    for (const Axis axis : kFollowers) let_go(axis);
    // A stray cell stops one row of sizes, but not the same size over many rows; so it takes
    // rounds.
    for (int round = 0; round < 3; ++round) {
      for (auto size = sizes.upper_bound(most_); size != sizes.end() && reach(most_, *size);)
        ++size;
      for (auto size = std::make_reverse_iterator(sizes.find(least_));
           size != sizes.rend() && reach(least_, *size);)
        ++size;
      for (const AxisInfo& row : all_axes()) {
        if (std::ranges::count(kMemoryAxes, row.axis) == 0) let_go(row.axis);
      }
      for (const Axis axis : kMemoryAxes) let_go(axis);
    }
  }

  [[nodiscard]] CaseGroup group(const std::vector<Case>& cases) const {
    CaseGroup group;
    std::size_t spanned = 0;
    std::set<std::string> memories;
    std::set<AxisValue> sizes;
    bool smaller = false;
    bool larger = false;
    for (const Neighbour& neighbour : neighbours_) {
      if ((neighbour.differs & held_) != 0) continue;
      smaller = smaller || neighbour.size < least_;
      larger = larger || neighbour.size > most_;
      if (!contains(neighbour)) continue;
      ++spanned;
      sizes.insert(neighbour.size);
      memories.insert(memory_label(*neighbour.one->cell));
      if (neighbour.one->standing == Case::kInside)
        group.members.push_back(static_cast<std::size_t>(neighbour.one - cases.data()));
    }
    if (group.members.size() == 1) {
      group.text = describe(seed_);
      return group;
    }
    const bool one_memory = memories.size() == 1 && *memories.begin() != "unknown";
    group.text = group.members.size() == spanned
                     ? (spanned == 2 ? "both " : fmt::format("all {} ", spanned))
                     : fmt::format("{} of the {} ", group.members.size(), spanned);
    if (one_memory) group.text += *memories.begin() + " ";
    if (holds(Axis::kOp)) group.text += value_text(Axis::kOp, seed_[Axis::kOp]) + " ";
    group.text += "cells" + sizes_text(*sizes.begin(), *sizes.rbegin(), smaller, larger) +
                  conditions(one_memory);
    return group;
  }

 private:
  struct Neighbour {
    const Case* one;
    std::uint64_t differs;  ///< a bit for each axis on which it is not as the seed
    AxisValue size;
  };

  static std::uint64_t bit(Axis axis) { return std::uint64_t{1} << static_cast<unsigned>(axis); }
  [[nodiscard]] bool holds(Axis axis) const { return (held_ & bit(axis)) != 0; }

  [[nodiscard]] bool contains(const Neighbour& neighbour) const {
    return (neighbour.differs & held_) == 0 && least_ <= neighbour.size && neighbour.size <= most_;
  }

  /// Whether to keep the region as it has just been widened: it must have gained few that are
  /// outside.
  bool keeps_growth() {
    constexpr std::size_t kInsideForEachOutside = 5;
    std::size_t inside = 0;
    std::size_t outside = 0;
    for (const Neighbour& neighbour : neighbours_) {
      if (!contains(neighbour)) continue;
      inside += neighbour.one->standing == Case::kInside ? 1 : 0;
      outside += neighbour.one->standing == Case::kOutside ? 1 : 0;
    }
    if ((outside - outside_) * kInsideForEachOutside > inside - inside_) return false;
    inside_ = inside;
    outside_ = outside;
    return true;
  }

  void let_go(Axis axis) {
    if (!holds(axis)) return;
    held_ ^= bit(axis);
    if (!keeps_growth()) held_ ^= bit(axis);
  }

  bool reach(AxisValue& bound, AxisValue size) {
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
      if (holds(row.axis) && !said)
        parts.push_back(fmt::format("{}={}", row.name, value_text(row.axis, seed_[row.axis])));
    }
    return parts.empty() ? "" : " with " + joined(parts, " ");
  }

  Cell seed_;
  std::vector<Neighbour> neighbours_;
  std::uint64_t held_ = 0;
  AxisValue least_ = 0;
  AxisValue most_ = 0;
  std::size_t inside_ = 1;
  std::size_t outside_ = 0;
};

}  // namespace

std::vector<CaseGroup> group_cases(const std::vector<Case>& cases) {
  const auto lightness = [&](std::size_t i) { return -cases[i].weight; };
  std::vector<std::size_t> inside;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (cases[i].standing == Case::kInside) inside.push_back(i);
  }
  std::ranges::stable_sort(inside, {}, lightness);

  std::vector<CaseGroup> candidates;
  std::vector<bool> covered(cases.size());
  for (const std::size_t seed : inside) {
    if (covered[seed] || candidates.size() == kMaxSeeds) continue;
    for (const std::size_t member :
         candidates.emplace_back(Region(cases, cases[seed]).group(cases)).members)
      covered[member] = true;
  }

  // Each time, the group that adds the most weight.
  std::vector<CaseGroup> groups;
  covered.assign(cases.size(), false);
  const auto added = [&](const CaseGroup& group) {
    double sum = 0;
    for (const std::size_t member : group.members)
      sum += covered[member] ? 0 : 1e-6 + cases[member].weight;
    return sum;
  };
  while (groups.size() < kMaxGroups && !candidates.empty()) {
    const CaseGroup& best = *std::ranges::max_element(candidates, {}, added);
    if (added(best) == 0) break;
    for (const std::size_t member : best.members) covered[member] = true;
    std::ranges::stable_sort(groups.emplace_back(best).members, {}, lightness);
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
