#include "report/sweep_charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/effect_text.hpp"
#include "base/text.hpp"
#include "report/grid_chart.hpp"

namespace rdmabench {
namespace {

/// Beyond each axis's first chart, there are at most this many for its further effects.
constexpr std::size_t kMaxFurtherCharts = 8;

struct PlannedChart {
  GridSlice slice;
  std::optional<std::size_t> about;  ///< the axis that it is named for: its x, or its overlay
  Metric metric = Metric::kBandwidth;
  std::vector<std::string> sentences;

  [[nodiscard]] GridLine cells() const {
    GridLine all;
    for (const GridLine& line : slice.curves()) all.insert(all.end(), line.begin(), line.end());
    return all;
  }
};

Metric metric_to_show(const SweepGrid& grid, const GridCell& cell) {
  return has_small_messages(*cell.result) ? Metric::kMessageRate : grid.metric();
}

/// The first of the named axes along which the cell has neighbours. `*` is any amount.
std::optional<std::size_t> first_varied(const SweepGrid& grid, const GridCell& cell,
                                        std::size_t except,
                                        std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (std::size_t axis = 0; axis < grid.axes().size(); ++axis) {
      const bool named = name == "*" ? grid.axes()[axis].ordered() : grid.axes()[axis].name == name;
      if (named && axis != except && grid.line_through(cell, axis).size() > 1) return axis;
    }
  }
  return std::nullopt;
}

GridSlice slice_with_x(const SweepGrid& grid, const GridCell& cell, std::size_t axis) {
  // Over the size, the QP count decides most: it says where the link fills.
  return {&grid, &cell, axis,
          grid.axes()[axis].axis == Axis::kSize
              ? first_varied(grid, cell, axis, {"qps", "memory", "op"})
              : first_varied(grid, cell, axis, {"memory", "op", "qps", "size"})};
}

/// The best cell among those that have the longest lines along an axis.
const GridCell& best_along(const SweepGrid& grid, std::size_t axis) {
  const GridCell* best = &grid.best_cell();
  std::pair<std::size_t, double> best_rank{0, 0};
  for (const GridLine& line : grid.lines_along(axis)) {
    for (const GridCell* cell : line) {
      const std::pair rank(line.size(), score_of(*cell, grid.metric()));
      if (rank <= best_rank) continue;
      best = cell;
      best_rank = rank;
    }
  }
  return *best;
}

class ChartPlanner {
 public:
  explicit ChartPlanner(const SweepSummary& summary) : summary_(summary) {}

  void add_asked(const std::string& name) {
    for (const auto& grid : summary_.grids) {
      const auto axis = grid->find_axis(name);
      if (!axis || has_chart(*grid, *axis)) continue;
      const auto effect = std::ranges::find_if(summary_.effects, [&](const Effect& one) {
        return one.grid == grid.get() && one.axis == *axis;
      });
      const bool any = effect != summary_.effects.end();
      const GridCell& cell = any ? *effect->size.worst.cell : best_along(*grid, *axis);
      planned_.push_back({slice_with_x(*grid, cell, *axis),
                          axis,
                          any ? effect->size.metric : metric_to_show(*grid, cell),
                          {}});
    }
  }

  void add_effect(const Effect& effect) {
    auto chart = std::ranges::find_if(
        planned_, [&](const PlannedChart& planned) { return shows(planned, effect); });
    if (chart == planned_.end()) {
      if (has_chart(*effect.grid, effect.axis) && ++further_charts_ > kMaxFurtherCharts) return;
      add(*effect.grid, *effect.size.worst.cell, effect.axis, effect.size.metric);
      chart = planned_.end() - 1;
    }
    chart->sentences.push_back(effect_text(effect, summary_.ceilings));
  }

  void add_axes_without_effect(const SweepGrid& grid) {
    for (const std::size_t axis : summary_.axes_without_effect(grid)) {
      const GridCell& cell = best_along(grid, axis);
      if (!has_chart(grid, axis)) add(grid, cell, axis, metric_to_show(grid, cell));
      const auto chart = std::ranges::find_if(planned_, [&](const PlannedChart& planned) {
        return planned.slice.grid == &grid && planned.about == axis;
      });
      std::ranges::move(no_effect_sentences(grid, {axis}), std::back_inserter(chart->sentences));
    }
  }

  /// So that both bandwidth and message rate have a chart: over the size if that was swept, and
  /// also in a run of one cell.
  void add_missing_metric(const SweepGrid& grid, Metric metric) {
    const PlannedChart* model = nullptr;
    const std::optional<std::size_t> size = grid.find_axis("size");
    const bool by_size = size && has_chart(grid, *size);
    for (const PlannedChart& planned : planned_) {
      if (planned.slice.grid != &grid || (by_size && planned.about != size)) continue;
      if (planned.metric == metric) return;
      if (model == nullptr) model = &planned;
    }
    PlannedChart chart{{&grid, &grid.best_cell(), {}, {}}, {}, metric, {}};
    if (model != nullptr) chart = {model->slice, model->about, metric, {}};
    if (chart.slice.through->result->figures[metric] && (model != nullptr || grid.axes().empty()))
      planned_.push_back(std::move(chart));
  }

  SweepCharts finish() {
    SweepCharts all;
    std::set<const GridCell*> shown;
    for (const PlannedChart& planned : planned_) {
      all.charts.push_back(chart_of(planned));
      std::ranges::copy(planned.cells(), std::inserter(shown, shown.end()));
    }
    std::size_t cells = 0;
    for (const auto& grid : summary_.grids) {
      cells += grid->cells().size();
      add_lone_cells(*grid, all.charts, shown);
      if (grid->kind() == Kind::kLatency) add_percentiles(*grid, all.charts);
    }
    for (Chart& chart : all.charts) chart.footnote = joined(caveats(*summary_.run), " ");
    share_scales(all.charts);
    if (shown.size() < cells) {
      all.left_out = fmt::format(
          "Each plot holds the other settings at the values in its title, so these plots show {} "
          "of "
          "{}. `rdmabench report --by AXIS --where KEY=VALUE` draws any others.",
          shown.size(), counted(cells, "cell"));
    }
    if (further_charts_ > kMaxFurtherCharts) {
      all.left_out += fmt::format(" No plot is drawn for {} of the smaller effects.",
                                  further_charts_ - kMaxFurtherCharts);
    }
    return all;
  }

 private:
  [[nodiscard]] bool has_chart(const SweepGrid& grid, std::size_t axis) const {
    return std::ranges::any_of(planned_, [&](const PlannedChart& planned) {
      return planned.slice.grid == &grid && planned.about == axis;
    });
  }

  /// Whether the chart has a cell with the effect, and with about the figure in its sentence.
  static bool shows(const PlannedChart& planned, const Effect& effect) {
    constexpr double kSameFigure = 0.05;
    if (planned.slice.grid != effect.grid || planned.about != effect.axis ||
        planned.metric != effect.size.metric)
      return false;
    const double worst = effect.size.worst.value;
    return std::ranges::any_of(planned.cells(), [&](const GridCell* cell) {
      return cell == effect.size.worst.cell ||
             (std::abs(figure_of(*cell, planned.metric) - worst) <= kSameFigure * worst &&
              std::ranges::count(effect.cells, cell) != 0);
    });
  }

  /// An amount goes along x. The values of any other axis are curves over an amount, if there is
  /// one and they are few; otherwise they are bars.
  void add(const SweepGrid& grid, const GridCell& cell, std::size_t axis, Metric metric) {
    GridSlice slice = slice_with_x(grid, cell, axis);
    if (!grid.axes()[axis].ordered() && grid.line_through(cell, axis).size() <= kMaxCurves) {
      if (const auto amount = first_varied(grid, cell, axis, {"size", "qps", "*"})) {
        // If the amount's own chart overlays this axis, that picture would be there twice.
        slice = slice_with_x(grid, cell, *amount).overlay == axis
                    ? GridSlice{&grid, &cell, axis, {}}
                    : GridSlice{&grid, &cell, amount, axis};
      }
    }
    planned_.push_back({slice, axis, metric, {}});
  }

  [[nodiscard]] Chart chart_of(const PlannedChart& planned) const {
    const GridSlice& slice = planned.slice;
    Chart chart = slice_chart(slice, planned.metric, summary_.ceilings);
    chart.name =
        file_name_from(name_of(planned.metric) +
                       (planned.about ? " by " + slice.grid->axes()[*planned.about].name : ""));
    std::vector<std::string> sentences = planned.sentences;
    if (slice.overlay) {
      const std::size_t values = slice.grid->line_through(*slice.through, *slice.overlay).size();
      if (values > kMaxCurves) {
        sentences.push_back(fmt::format("The curves are for {} of the {} values of {}.",
                                        slice.curves().size(), values,
                                        slice.grid->axes()[*slice.overlay].name));
      }
    }
    chart.caption = joined(sentences, " ");
    return chart;
  }

  /// A run of several small scenarios has cells that differ from all others in two axes or more.
  /// They lie on no curve, so the first few of them get a bar each.
  void add_lone_cells(const SweepGrid& grid, std::vector<Chart>& charts,
                      std::set<const GridCell*>& shown) const {
    constexpr std::size_t kMaxBars = 12;
    std::set<const GridCell*> on_lines;
    for (std::size_t axis = 0; axis < grid.axes().size(); ++axis) {
      for (const GridLine& line : grid.lines_along(axis)) on_lines.insert(line.begin(), line.end());
    }
    std::map<Metric, GridLine> lone;
    for (const GridCell& cell : grid.cells()) {
      const Metric metric = metric_to_show(grid, cell);
      if (!on_lines.contains(&cell) && !shown.contains(&cell) && lone[metric].size() < kMaxBars)
        lone[metric].push_back(&cell);
    }
    for (const auto& [metric, cells] : lone) {
      Chart& chart = charts.emplace_back(cells_chart(grid, cells, metric, summary_.ceilings));
      chart.name = file_name_from(name_of(metric) + " by cell");
      shown.insert(cells.begin(), cells.end());
    }
  }

  /// Along the axis with the largest effect on the tail, or else for the fastest cell's memories.
  void add_percentiles(const SweepGrid& grid, std::vector<Chart>& charts) const {
    const auto on_tail = std::ranges::find_if(summary_.effects, [&](const Effect& effect) {
      return effect.size.metric == Metric::kLatP99;
    });
    const GridCell& best = grid.best_cell();
    const GridSlice slice =
        on_tail != summary_.effects.end()
            ? GridSlice{&grid, on_tail->size.worst.cell, on_tail->axis, {}}
            : GridSlice{&grid, &best, first_varied(grid, best, SIZE_MAX, {"memory", "op"}), {}};
    Chart chart = percentile_chart(slice);
    chart.name = file_name_from("latency percentiles" +
                                (slice.x ? " by " + grid.axes()[*slice.x].name : ""));
    if (!chart.curves.empty()) charts.push_back(std::move(chart));
  }

  const SweepSummary& summary_;
  std::vector<PlannedChart> planned_;
  std::size_t further_charts_ = 0;
};

}  // namespace

SweepCharts sweep_charts(const SweepSummary& summary, const std::vector<std::string>& along_x) {
  ChartPlanner planner(summary);
  for (const std::string& name : along_x) planner.add_asked(name);
  for (const Effect& effect : summary.effects) planner.add_effect(effect);
  for (const auto& grid : summary.grids) {
    planner.add_axes_without_effect(*grid);
    planner.add_missing_metric(*grid, grid->metric());
    if (grid->kind() == Kind::kBandwidth) planner.add_missing_metric(*grid, Metric::kMessageRate);
  }
  return planner.finish();
}

}  // namespace rdmabench
