#include "analysis/effects.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/effect_conditions.hpp"
#include "base/enums.hpp"
#include "model/statistics.hpp"

namespace rdmabench {
namespace {

using LineLosses = std::vector<const LineLoss*>;
using CellLosses = std::map<const GridCell*, double>;

/// Figures this close count as the same level, if noise does not put them further apart.
constexpr double kSameLevel = 0.03;

/// Turns the evidence for one metric into effects, and remembers which losses those explain.
class EffectFinder {
 public:
  EffectFinder(const SweepGrid& grid, const SweepNoise& noise) : grid_(grid), noise_(noise) {}

  /// Nothing if the effects found so far explain all of the evidence.
  std::optional<Effect> consider(const EffectEvidence& evidence) {
    metric_ = evidence.metric;
    LineLosses clear;
    for (const LineLoss& line : evidence.lines) {
      if (line.clear && !is_explained(line)) clear.push_back(&line);
    }
    if (clear.empty()) return std::nullopt;
    const LineLosses plainest = evidence.kind == EffectKind::kSaturates
                                    ? earliest_saturating(fastest_of(clear), evidence.axis)
                                    : fastest_of(with_largest_loss(evidence, clear));
    Effect effect{&grid_, evidence.axis, evidence.kind, typical_size(plainest), {}, {}, false, {}};
    if (evidence.kind == EffectKind::kSaturates) clear = plainest;
    for (const LineLoss* line : clear)
      effect.cells.insert(effect.cells.end(), line->affected.begin(), line->affected.end());
    effect.conditions = conditions_of(effect, evidence, clear);
    effect.capped = is_capped(effect, clear);
    record_as_explained(effect, evidence);
    return effect;
  }

 private:
  [[nodiscard]] double score(const GridCell* cell) const { return score_of(*cell, metric_); }
  [[nodiscard]] double loss_of(const EffectSize& size) const {
    return score(size.best.cell) - score(size.worst.cell);
  }
  [[nodiscard]] double level_tolerance(const GridCell* a, const GridCell* b) const {
    return std::max(kSameLevel, 3 * noise_.between(*a, *b));
  }
  [[nodiscard]] bool same_level(const GridCell* a, const GridCell* b) const {
    return std::abs(score(a) - score(b)) <= level_tolerance(a, b);
  }

  /// An effect on the line's best cell takes nothing away from what another explains: a cell that
  /// is held to a limit pays none of the costs that a faster one does.
  [[nodiscard]] bool is_explained(const LineLoss& line) const {
    double explained = 0;
    for (const CellLosses& losses : explained_) {
      const auto loss_at = [&](const GridCell* cell) {
        const auto found = losses.find(cell);
        return found == losses.end() ? 0 : found->second;
      };
      explained += std::max(loss_at(line.worst) - loss_at(line.best), 0.0);
    }
    return explained > line.loss / 3 &&
           line.loss - explained <
               std::max(kSameLevel, noise_.limit_between(*line.best, *line.worst));
  }

  /// A loss far beyond the effect's own has another cause too, so that much stays unexplained.
  void record_as_explained(const Effect& effect, const EffectEvidence& evidence) {
    const double limit = 1.25 * loss_of(effect.size);
    CellLosses& losses = explained_.emplace_back();
    for (const LineLoss& line : evidence.lines) {
      for (const GridCell* cell : line.affected)
        losses[cell] = std::clamp(score(line.best) - score(cell), 0.0, std::max(limit, 0.0));
    }
  }

  /// Another limit can only make a loss look smaller, so the largest are the true ones. The very
  /// largest are passed over, and lines within noise of the rest are kept, clear or not: otherwise
  /// noise would inflate the effect.
  [[nodiscard]] LineLosses with_largest_loss(const EffectEvidence& evidence,
                                             LineLosses clear) const {
    std::ranges::stable_sort(clear, std::greater(), &LineLoss::loss);
    const LineLoss& large = *clear[clear.size() / 20];
    const double margin =
        std::max(large.loss / 10, 1.5 * noise_.limit_between(*large.best, *large.worst));
    LineLosses largest;
    for (const LineLoss& line : evidence.lines) {
      const bool near = std::abs(line.loss - large.loss) <= margin && line.loss > large.loss / 4;
      const bool same_value = line.named->at[evidence.axis] == large.named->at[evidence.axis];
      if (near && same_value && !is_explained(line)) largest.push_back(&line);
    }
    return largest;
  }

  [[nodiscard]] LineLosses fastest_of(LineLosses lines) const {
    const GridCell* fastest =
        std::ranges::max(lines, {}, [&](const LineLoss* line) { return score(line->best); })->best;
    std::erase_if(lines, [&](const LineLoss* line) { return !same_level(line->best, fastest); });
    return lines;
  }

  /// The lines that saturate at the least value at which a fifth of them have, which no stray line
  /// can decide.
  static LineLosses earliest_saturating(LineLosses lines, std::size_t axis) {
    const auto value = [&](const LineLoss* line) { return line->named->at[axis]; };
    std::ranges::stable_sort(lines, {}, value);
    const std::size_t least = value(lines[lines.size() / 5]);
    std::erase_if(lines, [&](const LineLoss* line) { return value(line) != least; });
    return lines;
  }

  /// Orders lines by how well they serve as the example: the usual settings first, such as host
  /// memory and TOS 0; then the largest messages; then the fewest QPs.
  [[nodiscard]] GridPosition example_rank(const LineLoss& line) const {
    GridPosition rank = line.worst->at;
    for (std::size_t axis = 0; axis < rank.size(); ++axis) {
      const GridAxis& values = grid_.axes()[axis];
      if (values.axis == Axis::kMtu ||
          (values.axis == Axis::kSize && grid_.kind() == Kind::kBandwidth))
        rank[axis] = values.values.size() - rank[axis];
    }
    return rank;
  }

  /// The mean over the lines that are level with the line of the median loss.
  [[nodiscard]] EffectSize typical_size(LineLosses lines) const {
    std::ranges::stable_sort(lines, {}, &LineLoss::loss);
    const LineLoss& median = *lines[lines.size() / 2];
    std::erase_if(lines, [&](const LineLoss* line) {
      return !same_level(line->best, median.best) || !same_level(line->worst, median.worst);
    });
    const LineLoss& example =
        *std::ranges::min(lines, {}, [&](const LineLoss* line) { return example_rank(*line); });
    const auto mean_shift = [&](const GridCell* LineLoss::*member) {
      double sum = 0;
      for (const LineLoss* line : lines) sum += score(line->*member) - score(example.*member);
      return sum / static_cast<double>(lines.size());
    };
    const double sign = grid_.kind() == Kind::kLatency ? -1 : 1;
    const auto typical = [&](const GridCell* LineLoss::*member) {
      const GridCell* cell = example.*member;
      return TypicalFigure{cell, figure_of(*cell, metric_) * std::exp(sign * mean_shift(member))};
    };
    const double loss = example.loss + mean_shift(&LineLoss::best) - mean_shift(&LineLoss::worst);
    return {metric_, typical(&LineLoss::best), typical(&LineLoss::worst), typical(&LineLoss::named),
            100 * (std::exp(-sign * loss) - 1)};
  }

  /// Whether a line could show the effect and does not. One that is too slow for other reasons
  /// says nothing either way.
  [[nodiscard]] bool contradicts(const Effect& effect, const LineLoss& line) const {
    const EffectSize& size = effect.size;
    if (effect.kind == EffectKind::kSaturates) {
      const GridCell* named = size.named.cell;
      const double short_of_best = score(size.best.cell) - score(line.best);
      return line.named->at[effect.axis] != named->at[effect.axis] &&
             short_of_best <= level_tolerance(size.best.cell, line.best);
    }
    // A fixed delay shows in any latency of the same order, but a cap only in what would exceed it.
    const double least_score =
        score(size.worst.cell) +
        (grid_.kind() == Kind::kLatency
             ? -1
             : std::min(level_tolerance(size.worst.cell, line.best), loss_of(size) / 2));
    return !line.clear && score(line.best) > least_score && line.loss < loss_of(size) / 3 &&
           loss_of(size) - line.loss > noise_.limit_between(*line.best, *line.worst);
  }

  [[nodiscard]] std::vector<EffectCondition> conditions_of(const Effect& effect,
                                                           const EffectEvidence& evidence,
                                                           const LineLosses& clear) const {
    GridLine with;
    GridLine without;
    // A line with a far smaller loss is not described by the effect's figures.
    for (const LineLoss* line : clear) {
      if (effect.kind == EffectKind::kSaturates || !is_minor(effect, *line))
        with.push_back(line->worst);
    }
    with.push_back(effect.size.worst.cell);
    for (const LineLoss& line : evidence.lines) {
      if (contradicts(effect, line) ||
          (effect.kind != EffectKind::kSaturates && line.clear && is_minor(effect, line)))
        without.push_back(line.worst);
    }
    return separating_conditions(grid_, effect.axis, with, std::move(without));
  }

  /// Whether the line loses much less than the effect says, and stays better than its slow cell.
  [[nodiscard]] bool is_minor(const Effect& effect, const LineLoss& line) const {
    const GridCell* worst = effect.size.worst.cell;
    return line.loss < loss_of(effect.size) / 3 && score(line.worst) > score(worst) &&
           !same_level(line.worst, worst);
  }

  [[nodiscard]] bool is_capped(const Effect& effect, const LineLosses& clear) const {
    constexpr std::ptrdiff_t kMinLines = 3;
    const GridCell* cap = effect.size.worst.cell;
    const auto at_cap = [&](const LineLoss* line) { return same_level(line->worst, cap); };
    const auto level = std::ranges::count_if(clear, at_cap);
    // A figure may come up to its cap gradually, so a few may lie below it. Hardly any lie above.
    const auto above = std::ranges::count_if(clear, [&](const LineLoss* line) {
      return !at_cap(line) && score(line->worst) > score(cap);
    });
    return effect.kind == EffectKind::kCost && grid_.kind() == Kind::kBandwidth &&
           level >= kMinLines && 4 * level >= 3 * std::ssize(clear) &&
           10 * above <= std::ssize(clear);
  }

  const SweepGrid& grid_;
  const SweepNoise& noise_;
  Metric metric_ = Metric::kBandwidth;  ///< of the evidence under consideration
  std::vector<CellLosses> explained_;   ///< by each effect so far
};

/// A GPU memory that is slow from 64 KiB is also a fall along the size. The setting that can be
/// named, such as that memory, gets the blame; after that, the effect that shows in the most lines.
std::vector<Effect> effects_on(const SweepGrid& grid, Metric metric, double min_cost) {
  const SweepNoise noise(grid, metric);
  std::vector<EffectEvidence> all = gather_evidence(grid, metric, noise, min_cost);
  std::ranges::stable_sort(all, {}, [&](const EffectEvidence& evidence) {
    return std::pair(grid.axes()[evidence.axis].ordered(),
                     -std::ranges::count_if(evidence.lines, &LineLoss::clear));
  });
  EffectFinder finder(grid, noise);
  std::vector<Effect> effects;
  for (const EffectEvidence& evidence : all) {
    if (auto effect = finder.consider(evidence)) effects.push_back(std::move(*effect));
  }
  return effects;
}

bool is_latency_over_size(const Effect& effect) {
  return effect.kind == EffectKind::kCliff && effect.grid->kind() == Kind::kLatency &&
         effect.swept_axis().axis == Axis::kSize;
}

/// Joins an effect on the message rate or the tail to the same one on the main metric. The main
/// metric leads, unless the other changes more than twice as much.
void add_or_join(std::vector<Effect>& effects, Effect other) {
  const auto same = std::ranges::find_if(effects, [&](const Effect& effect) {
    return effect.axis == other.axis && effect.kind == other.kind && !effect.also &&
           effect.size.metric == effect.grid->metric() &&
           (effect.value() == other.value() || is_latency_over_size(effect));
  });
  if (same == effects.end()) {
    effects.push_back(std::move(other));
    return;
  }
  if (std::abs(other.size.change_pct) > 2 * std::abs(same->size.change_pct))
    std::swap(*same, other);
  same->also = other.size;
}

}  // namespace

std::string name_of(EffectKind kind) {
  switch (kind) {
    case EffectKind::kSaturates:
      return "saturates";
    case EffectKind::kCliff:
      return "cliff";
    case EffectKind::kCost:
      return "cost";
  }
  no_such_enumerator();
}

std::vector<Effect> find_effects(const SweepGrid& grid, double min_cost_pct) {
  const double min_cost = -std::log(1 - min_cost_pct / 100);
  std::vector<Effect> found = effects_on(grid, grid.metric(), min_cost);
  if (grid.kind() == Kind::kLatency)
    std::ranges::move(effects_on(grid, Metric::kLatP99, min_cost), std::back_inserter(found));
  std::ranges::stable_partition(
      found, [&](const Effect& effect) { return effect.size.metric == grid.metric(); });
  std::vector<Effect> effects;
  for (Effect& effect : found) add_or_join(effects, std::move(effect));
  // Large messages always take longer. The news is where that starts, so only that step counts.
  for (Effect& effect : effects) {
    if (is_latency_over_size(effect))
      effect.size.change_pct = 100 * (effect.size.named.value / effect.size.best.value - 1);
  }
  return effects;
}

}  // namespace rdmabench
