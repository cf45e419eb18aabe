#include "analysis/sweep_summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/effect_text.hpp"
#include "base/text.hpp"

namespace rdmabench {
namespace {

std::string lowest_latency_sentence(const SweepGrid& grid) {
  const Metric metric = grid.metric();
  const GridCell& best = grid.best_cell();
  const auto tail = best.result->figures[Metric::kLatP99];
  return fmt::format("The best {} is {}{} ({}).", lowered(info(metric).label),
                     rounded_figure(figure_of(best, metric), metric),
                     tail ? ", with a p99 of " + rounded_figure(*tail, Metric::kLatP99) : "",
                     describe(best.result->cell));
}

}  // namespace

SweepSummary summarise_sweep(const Run& run, const CellPredicate& wanted, double min_cost_pct) {
  SweepSummary summary{&run, RunCeilings(run), {}, {}, {}};
  for (const Kind kind : {Kind::kBandwidth, Kind::kLatency}) {
    auto grid = std::make_shared<const SweepGrid>(
        run, kind, [&](const CellResult& result) { return !wanted || wanted(result); });
    if (grid->cells().empty()) continue;
    std::ranges::move(find_effects(*grid, min_cost_pct), std::back_inserter(summary.effects));
    if (kind == Kind::kBandwidth) summary.bottlenecks = find_bottlenecks(*grid, summary.ceilings);
    summary.grids.push_back(std::move(grid));
  }
  std::ranges::stable_sort(summary.effects, std::greater(),
                           [](const Effect& effect) { return std::abs(effect.size.change_pct); });
  return summary;
}

std::vector<std::size_t> SweepSummary::axes_without_effect(const SweepGrid& grid) const {
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < grid.axes().size(); ++axis) {
    const auto on_it = [&](const Effect& effect) {
      return effect.grid == &grid && effect.axis == axis;
    };
    if (!grid.lines_along(axis).empty() && std::ranges::none_of(effects, on_it))
      axes.push_back(axis);
  }
  return axes;
}

std::vector<std::string> SweepSummary::closing_sentences() const {
  if (grids.empty()) return {"No cell has a figure, so there is nothing to summarise."};
  std::vector<std::string> sentences;
  for (const auto& grid : grids) {
    if (const auto axes = axes_without_effect(*grid); !axes.empty())
      sentences.push_back(no_effect_sentence(*grid, axes));
  }
  for (const Bottleneck& bottleneck : bottlenecks) sentences.push_back(bottleneck.text);
  if (grids.back()->kind() == Kind::kLatency)
    sentences.push_back(lowest_latency_sentence(*grids.back()));
  return sentences;
}

std::string no_effect_sentence(const SweepGrid& grid, const std::vector<std::size_t>& axes) {
  std::vector<std::string> names;
  names.reserve(axes.size());
  for (const std::size_t axis : axes) names.push_back(printable(grid.axes()[axis].name));
  const std::string last = names.back();
  names.pop_back();
  return fmt::format("For {}, no effect of {}{} itself stands out from the noise.",
                     grid.kind() == Kind::kLatency ? "latency" : "bandwidth",
                     names.empty() ? "" : joined(names, ", ") + " or ", last);
}

}  // namespace rdmabench
