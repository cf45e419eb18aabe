#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/line_losses.hpp"

/// Finds what the settings of a sweep do to its figures. docs/summary.md describes the method.
namespace rdmabench {

/// `saturates`, `cliff` or `cost`.
std::string name_of(EffectKind kind);

/// The values of another axis to which an effect is confined.
struct EffectCondition {
  std::size_t axis = 0;
  std::vector<std::size_t> values;  ///< ascending; of an ordered axis, without holes
};

/// A cell, with a figure that is the mean over it and the cells like it in other lines.
struct TypicalFigure {
  const GridCell* cell = nullptr;
  double value = 0;
};

/// The size of an effect on one metric, where other limits hide it least.
struct EffectSize {
  Metric metric = Metric::kBandwidth;
  TypicalFigure best;
  TypicalFigure worst;
  TypicalFigure named;    ///< has the effect's value: see `LineLoss::named`
  double change_pct = 0;  ///< from the best figure to the worst
};

struct Effect {
  const SweepGrid* grid = nullptr;
  std::size_t axis = 0;
  EffectKind kind = EffectKind::kCost;
  EffectSize size;
  std::optional<EffectSize> also;  ///< the same effect on the message rate, or on the tail
  std::vector<EffectCondition> conditions;
  bool capped = false;  ///< most slow cells have the same figure, whatever else is set
  std::vector<const GridCell*> cells;  ///< those in which it is clear

  [[nodiscard]] const GridAxis& swept_axis() const { return grid->axes()[axis]; }
  /// The index of the value at which the figure saturates or falls, or that costs.
  [[nodiscard]] std::size_t value() const { return size.named.cell->at[axis]; }
};

/// The effects on the grid's main metric, on the message rate, and on the 99th percentile. One
/// cause gives one effect: a loss that is explained by one axis is not blamed on another too.
std::vector<Effect> find_effects(const SweepGrid& grid, double min_cost_pct);

}  // namespace rdmabench
