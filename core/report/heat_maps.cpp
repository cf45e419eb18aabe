#include "report/heat_maps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "report/grid_chart.hpp"

namespace rdmabench {
namespace {

using Pairs = std::vector<const Finding*>;

const Finding& worst_pair(const Pairs& pairs) {
  return *std::ranges::min(pairs, {}, &Finding::gain_pct);
}

Chart heat_map_of(const Pairs& pairs) {
  std::map<AxisValue, std::size_t> columns;
  std::map<AxisValue, Curve> rows;
  for (const Finding* pair : pairs) columns[pair->subject->cell[Axis::kSize]] = 0;
  Chart chart;
  for (auto& [size, column] : columns) {
    column = chart.tics.size();
    chart.tics.emplace_back(column, format_size(size));
  }
  const bool latency = pairs[0]->subject->cell.latency();
  for (const Finding* pair : pairs) {
    const double ratio = std::max(1 + pair->change_pct.value_or(0) / 100, 1e-9);
    const double share = latency ? 1 / ratio : ratio;
    const Cell& cell = pair->subject->cell;
    Curve& row =
        rows.try_emplace(cell[Axis::kQps], Curve{value_text(Axis::kQps, cell[Axis::kQps]), 0, {}})
            .first->second;
    row.points.push_back({static_cast<double>(columns[cell[Axis::kSize]]), share, share, share});
  }
  for (auto& row : rows) chart.curves.push_back(std::move(row.second));
  chart.shape = Chart::Shape::kHeatMap;
  chart.metric = pairs[0]->metric;
  chart.x_label = "Message size";
  chart.y_label = "Queue pairs";
  chart.scale_label =
      latency ? "Host's latency ÷ GPU's (ratio)" : "GPU's bandwidth ÷ host's (ratio)";
  return chart;
}

/// Each setting's pairs of a GPU cell and its host twin, over all sizes and QP counts.
std::map<GridPosition, Pairs> pairs_by_setting(const Assessment& comparison,
                                               const SweepGrid& grid) {
  const auto size = grid.find_axis("size");
  const auto qps = grid.find_axis("qps");
  if (!size || !qps) return {};
  std::map<GridPosition, Pairs> settings;
  for (const Finding& finding : comparison.findings) {
    const GridCell* cell = grid.find(*finding.subject);
    if (cell == nullptr || !finding.change_pct || finding.twin == nullptr ||
        finding.metric != judged_metric(*finding.subject) || finding.twin->cell.uses_gpu() ||
        !finding.subject->cell.uses_gpu()) {
      continue;
    }
    GridPosition setting = cell->at;
    setting[*size] = setting[*qps] = 0;
    settings[setting].push_back(&finding);
  }
  return settings;
}

}  // namespace

std::vector<Chart> heat_maps(const Assessment& comparison, const SweepSummary& summary) {
  std::vector<Chart> charts;
  for (const auto& grid : summary.grids) {
    std::map<std::string, std::vector<Pairs>> with_gaps;  // by memory
    for (const auto& [setting, pairs] : pairs_by_setting(comparison, *grid)) {
      if (worst_pair(pairs).verdict == Verdict::kGap)
        with_gaps[memory_label(pairs[0]->subject->cell)].push_back(pairs);
    }
    for (const auto& [memory, settings] : with_gaps) {
      const Pairs& pairs = *std::ranges::min_element(
          settings, {}, [](const Pairs& one) { return worst_pair(one).gain_pct(); });
      Chart chart = heat_map_of(pairs);
      if (chart.curves.size() < 2) continue;
      chart.name =
          file_name_from(fmt::format("{} of {} against host", name_of(chart.metric), memory));
      chart.title = fmt::format(
          "{} against host memory: {}", memory,
          settings_text(*grid, *grid->find(*pairs[0]->subject), {"size", "qps", "memory"}));
      chart.footnote = joined(caveats(*comparison.run), " ");
      chart.caption = fmt::format("Orange is where {} is slower than host memory.", memory);
      if (settings.size() > 1) {
        chart.caption += fmt::format(
            " It has a gap with {} combinations of the other settings; this one has the widest.",
            settings.size());
      }
      charts.push_back(std::move(chart));
    }
  }
  return charts;
}

}  // namespace rdmabench
