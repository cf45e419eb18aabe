#include "report/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "model/ceilings.hpp"

namespace rdmabench {
namespace {

constexpr std::array kBandwidthCharts{Metric::kBandwidth, Metric::kMessageRate};
constexpr std::array kLatencyCharts{Metric::kLatAvg};
constexpr std::array<std::pair<Metric, const char*>, 5> kPercentiles{
    {{Metric::kLatMin, "min"},
     {Metric::kLatMedian, "median"},
     {Metric::kLatP99, "p99"},
     {Metric::kLatP999, "p99.9"},
     {Metric::kLatMax, "max"}}};

using Members = std::vector<const CellResult*>;

/// `Bandwidth (Gb/s)`.
std::string axis_label(Metric metric, Kind kind) {
  return fmt::format("{} ({})", info(metric).label, symbol_of(unit_of(metric, kind)));
}

/// The axes that the cells of a chart share. The default of `cq_mod` depends on the size, so with
/// `cq_mod_follows_size` it is left out where it has its default.
Cell group_of(const Cell& cell, bool cq_mod_follows_size) {
  constexpr std::array kVarying{Axis::kSize, Axis::kClientMemory, Axis::kServerMemory};
  Cell group = cell.without(kVarying);
  if (cq_mod_follows_size && !departs_from_default(cell, Axis::kCqMod))
    group[Axis::kCqMod] = kUnset;
  return group;
}

/// A number for each combination of the ends' memories: host first, then the same GPU memory at
/// both ends, then mixed ones.
std::size_t style_of(const Cell& cell) {
  const auto client = static_cast<std::size_t>(cell.memory(End::kClient));
  const auto server = static_cast<std::size_t>(cell.memory(End::kServer));
  // An imported cell that knows only one end's memory is drawn as if both ends had it.
  if (client == server || std::max(client, server) == static_cast<std::size_t>(Memory::kUnknown))
    return std::min(client, server);
  if (client == 0 || server == 0) return 2 * std::max(client, server) + (client == 0 ? 1 : 2);
  return 5 * client + server;
}

Point point_of(const CellResult& result, Metric metric, double value) {
  Point point{static_cast<double>(result.cell[Axis::kSize]), value, value, value};
  for (const Sample& sample : result.samples) {
    point.min = std::min(point.min, sample.figures[metric].value_or(value));
    point.max = std::max(point.max, sample.figures[metric].value_or(value));
  }
  return point;
}

std::vector<Curve> curves_of(const std::vector<const CellResult*>& cells, Metric metric) {
  std::map<std::pair<std::size_t, std::string>, std::vector<Point>> by_memory;
  for (const CellResult* result : cells) {
    if (const auto value = result->figures[metric]) {
      by_memory[{style_of(with_choices_made(*result)), memory_label(result->cell)}].push_back(
          point_of(*result, metric, *value));
    }
  }
  std::vector<Curve> curves;
  for (auto& [memory, points] : by_memory) {
    std::ranges::sort(points, {}, &Point::x);
    curves.push_back({memory.second, memory.first, std::move(points)});
  }
  return curves;
}

std::string title_of(const Cell& group, const Cell& example) {
  std::string title = value_text(Axis::kOp, group[Axis::kOp]);
  if (group[Axis::kQps] != kUnset) title += ", " + counted(group.qps(), "QP");
  for (const AxisInfo& row : all_axes()) {
    if (row.axis > Axis::kQps && group[row.axis] != kUnset &&
        (row.axis == Axis::kCqMod || departs_from_default(example, row.axis))) {
      const AxisValue value = group[row.axis];
      title += fmt::format(", {} {}", row.name,
                           row.axis == Axis::kTos ? tos_label(value) : value_text(row.axis, value));
    }
  }
  return group.unknown_axes.empty() ? title : title + ", " + unknown_axes_label(group);
}

void add_ceilings(Chart& chart, const RunCeilings& run_ceilings, const Members& cells) {
  std::map<double, double> wire;  // Gb/s by size
  std::map<double, double> pcie;
  double widest_wire = 0;
  for (const CellResult* result : cells)
    widest_wire = std::max(widest_wire, run_ceilings.of(*result).wire.value_or(Ceiling()).gbps);
  for (const CellResult* result : cells) {
    const Ceilings ceilings = run_ceilings.of(*result);
    const auto size = static_cast<double>(result->cell[Axis::kSize]);
    if (ceilings.wire) wire[size] = ceilings.wire->gbps;
    // A PCIe ceiling far above the wire's is left out, since it would only flatten the curves.
    if (!ceilings.pcie || (widest_wire > 0 && ceilings.pcie->gbps > 1.25 * widest_wire)) continue;
    double& limit = pcie.try_emplace(size, ceilings.pcie->gbps).first->second;
    limit = std::min(limit, ceilings.pcie->gbps);
  }
  const auto add = [&](const char* name, std::size_t style, const std::map<double, double>& line) {
    if (line.empty()) return;
    Curve& curve = chart.curves.emplace_back(Curve{name, style, {}, Curve::Role::kCeiling});
    for (const auto& [size, gbps] : line) curve.points.push_back({size, gbps, gbps, gbps});
  };
  add("PCIe (est.)", 1, pcie);
  add("wire", 0, wire);
}

Chart over_size(const RunCeilings& ceilings, const Members& cells, Metric metric) {
  Chart chart;
  chart.metric = metric;
  chart.name = name_of(metric);
  std::ranges::replace(chart.name, '_', '-');
  chart.y_label = axis_label(metric, cells[0]->cell.kind());
  chart.curves = curves_of(cells, metric);
  std::set<AxisValue> sizes;
  for (const CellResult* result : cells) sizes.insert(result->cell[Axis::kSize]);
  for (const AxisValue size : sizes) chart.tics.emplace_back(size, format_size(size));
  chart.shape = sizes.size() == 1 ? Chart::Shape::kBars : Chart::Shape::kOverSize;
  chart.x_label =
      sizes.size() == 1 ? "Memory, with messages of " + chart.tics[0].second : "Message size";
  if (metric == Metric::kBandwidth && !chart.curves.empty()) add_ceilings(chart, ceilings, cells);
  return chart;
}

/// At the smallest size, where the tail shows best.
Chart percentile_chart(Members cells) {
  const auto size_of = [](const CellResult* result) { return result->cell[Axis::kSize]; };
  const AxisValue size = size_of(std::ranges::min(cells, {}, size_of));
  std::erase_if(cells, [&](const CellResult* result) { return size_of(result) != size; });
  std::ranges::stable_sort(
      cells, {}, [](const CellResult* result) { return style_of(with_choices_made(*result)); });
  Chart chart;
  chart.shape = Chart::Shape::kCategories;
  chart.metric = Metric::kLatMedian;
  chart.name = "percentiles";
  chart.x_label = "Percentile, with messages of " + format_size(size);
  chart.y_label = fmt::format("Latency ({})", symbol_of(info(chart.metric).unit));
  for (const auto& percentile : kPercentiles)
    chart.tics.emplace_back(chart.tics.size(), percentile.second);
  for (const CellResult* result : cells) {
    Curve curve{memory_label(result->cell), style_of(with_choices_made(*result)), {}};
    for (std::size_t i = 0; i < kPercentiles.size(); ++i) {
      if (const double value = result->figures[kPercentiles[i].first].value_or(0); value > 0)
        curve.points.push_back({static_cast<double>(i), value, value, value});
    }
    if (curve.points.size() > 1) chart.curves.push_back(std::move(curve));
  }
  return chart;
}

/// Gives each cell the key of its chart. A sweep that sets `cq_mod` to one value stays in one
/// chart, even though that value is the default at some of its sizes.
class GroupKeys {
 public:
  explicit GroupKeys(const Run& run) {
    for (const CellResult& result : run.cells) {
      if (departs_from_default(result.cell, Axis::kCqMod))
        explicit_cq_mod_.insert(group_of(result.cell, false));
    }
  }
  Cell operator()(const Cell& cell) const {
    return group_of(cell, !explicit_cq_mod_.contains(group_of(cell, false)));
  }

 private:
  std::set<Cell> explicit_cq_mod_;
};

Chart heat_map_of(const std::vector<const Finding*>& pairs) {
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

}  // namespace

std::vector<ChartGroup> chart_groups(const Assessment& comparison) {
  const Run& run = *comparison.run;
  const GroupKeys key_of(run);
  const RunCeilings ceilings(run);
  // A twin from a log may lack a setting, and so have another key. It goes in its GPU cell's chart.
  std::map<const CellResult*, Cell> group_of_twin;
  std::map<Cell, double> worst;
  for (const Finding& finding : comparison.findings) {
    const Cell key = key_of(finding.subject->cell);
    worst[key] = std::min(worst[key], finding.gain_pct());
    if (finding.twin != nullptr && finding.rule.empty()) group_of_twin.emplace(finding.twin, key);
  }
  std::map<Cell, Members> members;
  for (const CellResult& result : run.cells) {
    if (result.status == Status::kOk)
      members[group_of_twin.contains(&result) ? group_of_twin[&result] : key_of(result.cell)]
          .push_back(&result);
  }

  std::vector<ChartGroup> groups;
  for (const auto& [key, cells] : members) {
    ChartGroup& group = groups.emplace_back();
    group.kind = key.kind();
    group.title = title_of(key, cells[0]->cell);
    group.worst_gain_pct = worst[key];
    for (const Metric metric :
         key.latency() ? std::span<const Metric>(kLatencyCharts) : kBandwidthCharts)
      group.charts.push_back(over_size(ceilings, cells, metric));
    if (key.latency()) group.charts.push_back(percentile_chart(cells));
    std::erase_if(group.charts, [](const Chart& chart) { return chart.curves.empty(); });
    for (Chart& chart : group.charts) {
      chart.name = fmt::format("run{}-{}-{}", run.id, groups.size(), chart.name);
      chart.title = group.title;
      chart.footnote = joined(caveats(run), " ");
    }
  }
  std::ranges::stable_sort(groups, {}, &ChartGroup::worst_gain_pct);
  return groups;
}

std::vector<Chart> heat_maps(const Assessment& comparison) {
  const GroupKeys key_of(*comparison.run);
  std::map<Cell, std::vector<const Finding*>> settings;
  for (const Finding& finding : comparison.findings) {
    const Cell& cell = finding.subject->cell;
    if (!finding.change_pct || finding.twin == nullptr ||
        finding.metric != judged_metric(*finding.subject) || finding.twin->cell.uses_gpu() ||
        !cell.uses_gpu()) {
      continue;
    }
    Cell key = key_of(cell);
    key[Axis::kQps] = kUnset;
    for (const Axis axis : kMemoryAxes) key[axis] = cell[axis];
    settings[key].push_back(&finding);
  }
  std::multimap<double, Chart> ranked;
  for (const auto& [key, pairs] : settings) {
    Chart chart = heat_map_of(pairs);
    if (chart.curves.size() < 2) continue;
    chart.name = fmt::format("run{}-{}-ratios", comparison.run->id, ranked.size() + 1);
    chart.title = fmt::format("{} against host: {}{}", memory_label(key),
                              title_of(key.without(kMemoryAxes), pairs[0]->subject->cell),
                              key.latency() ? ", latency" : "");
    chart.footnote = joined(caveats(*comparison.run), " ");
    ranked.emplace(std::ranges::min(pairs, {}, &Finding::gain_pct)->gain_pct(), std::move(chart));
  }
  std::vector<Chart> charts;
  charts.reserve(ranked.size());
  for (auto& entry : ranked) charts.push_back(std::move(entry.second));
  return charts;
}

Chart trend_chart(const History& history, const Trend& trend) {
  Chart chart;
  chart.shape = Chart::Shape::kTrend;
  chart.name =
      fmt::format("run{}-{}-trend", history.runs.back().id, &trend - history.trends.data() + 1);
  chart.title = describe(trend.cell);
  chart.x_label = "Run (date, UTC)";
  chart.metric = trend.metric;
  chart.y_label = axis_label(trend.metric, trend.cell.kind());
  chart.footnote = joined(caveats(history.runs.back()), " ");
  Curve figures{"each run", style_of(trend.cell), {}};
  for (std::size_t i = 0; i < trend.values.size(); ++i) {
    figures.points.push_back(
        {static_cast<double>(trend.runs[i]), trend.values[i], trend.values[i], trend.values[i]});
    chart.tics.emplace_back(trend.runs[i], history.runs[trend.runs[i]].started.substr(0, 10));
  }
  Curve levels{"level", 0, {}, Curve::Role::kLevel};
  const auto add_level = [&](double x, double value) {
    levels.points.push_back({x, value, value, value});
  };
  for (const ChangePoint& point : trend.change_points) {
    if (levels.points.empty()) add_level(trend.runs.front(), point.before);
    chart.marks.push_back(trend.runs[point.at] - 0.5);
    add_level(chart.marks.back(), point.before);
    add_level(point.gradual() ? trend.runs[point.until] : chart.marks.back(), point.after);
  }
  chart.curves.push_back(std::move(figures));
  if (trend.change_points.empty()) return chart;
  add_level(trend.runs.back(), trend.change_points.back().after);
  chart.curves.push_back(std::move(levels));
  return chart;
}

}  // namespace rdmabench
