#include "analysis/history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <set>
#include <thread>

#include "analysis/alignment.hpp"
#include "analysis/groups.hpp"

namespace rdmabench {
namespace {

std::vector<std::string> summaries_of(const ChangeEvent& event, const std::vector<Trend>& trends) {
  std::vector<std::string> lines;
  for (const bool worse : {true, false}) {
    std::vector<GroupItem> items(trends.size());
    std::vector<double> changes(trends.size());
    for (std::size_t i = 0; i < trends.size(); ++i) {
      const bool present = std::ranges::binary_search(trends[i].runs, event.run);
      items[i] = {&trends[i].cell, trends[i].metric,
                  present ? GroupItem::kDoesNotMatch : GroupItem::kIgnored, 0};
    }
    for (const auto& [trend, point] : event.change_points) {
      const auto i = static_cast<std::size_t>(trend - trends.data());
      if ((trend->gain_pct(*point) < 0) == worse) items[i].membership = GroupItem::kMatches;
      changes[i] = point->change_pct();
      items[i].weight = std::abs(changes[i]);
    }
    for (const CellGroup& group : group_cells(items)) {
      std::vector<double> theirs;
      theirs.reserve(group.members.size());
      for (const std::size_t member : group.members) theirs.push_back(changes[member]);
      lines.push_back(
          fmt::format("{}: {}: {}{}", worse ? "worse" : "better", group.text,
                      group.leftovers ? "" : name_of(items[group.members[0]].metric) + " ",
                      changes_text(theirs)));
    }
  }
  return lines;
}

}  // namespace

double Trend::gain_pct(const ChangePoint& point) const {
  return point.change_pct() * (lower_is_better(metric, cell.kind()) ? -1 : 1);
}

double Trend::worst_or_best_change_pct() const {
  double min = 0;
  double max = 0;
  for (const ChangePoint& point : change_points) {
    min = std::min(min, gain_pct(point));
    max = std::max(max, gain_pct(point));
  }
  return min < 0 ? min : max;
}

std::vector<method::Change> Trend::method_changes_at(const ChangePoint& point) const {
  constexpr std::size_t kMaxDistance = 2;
  std::vector<method::Change> near;
  for (const auto& [at, change] : method_changes) {
    if (at + kMaxDistance >= point.at && at <= point.until + kMaxDistance) near.push_back(change);
  }
  return near;
}

/// A new cell takes over its predecessor's trend, unless the run has both.
Trend& History::trend_of(const Observation& cell, bool tail, const std::set<std::int64_t>& in_run) {
  const auto [place, fresh] = trend_indices_.try_emplace({cell.configuration, tail}, trends.size());
  if (!fresh) return trends[place->second];
  const Cell& asked = configurations_->at(cell.configuration);
  const auto earlier = trend_indices_.find({cell.predecessor, tail});
  if (cell.predecessor == 0 || earlier == trend_indices_.end() || in_run.contains(cell.predecessor))
    return trends.emplace_back(
        Trend{asked, tail ? Metric::kLatP99 : main_metric(asked), {}, {}, {}, {}});
  place->second = earlier->second;
  trend_indices_.erase(earlier);
  trends[place->second].cell = asked;
  return trends[place->second];
}

void History::add(Run metadata, const std::vector<Observation>& cells) {
  std::set<std::int64_t> in_run;
  if (std::ranges::any_of(cells, [](const Observation& cell) { return cell.predecessor != 0; })) {
    for (const Observation& cell : cells) in_run.insert(cell.configuration);
  }
  std::map<std::string, std::vector<Cell>> accepted;
  for (const Observation& cell : cells) {
    if (!cell.accepted.empty())
      accepted[cell.accepted].push_back(configurations_->at(cell.configuration));
    for (const bool tail : {false, true}) {
      const auto value = cell.figure(tail);
      if (!value) continue;
      Trend& trend = trend_of(cell, tail, in_run);
      for (method::Change& change : method_changes(trend.method, cell.method))
        trend.method_changes.emplace_back(trend.values.size(), std::move(change));
      trend.method = cell.method;
      trend.runs.push_back(static_cast<std::uint32_t>(runs.size()));
      trend.values.push_back(*value);
    }
  }
  for (auto& [note, theirs] : accepted)
    acceptances.push_back({runs.size(), note, std::move(theirs)});
  metadata.scenarios.clear();
  runs.push_back(std::move(metadata));
}

void History::analyse() {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < trends.size(); i = next++)
      trends[i].change_points = find_change_points(trends[i].values);
  };
  constexpr std::size_t kTrendsPerThread = 50;
  std::vector<std::jthread> threads(std::min<std::size_t>(
      std::max(std::thread::hardware_concurrency(), 1U) - 1, trends.size() / kTrendsPerThread));
  for (std::jthread& helper : threads) helper = std::jthread(work);
  work();
  threads.clear();
  align_change_points(trends, runs.size());
}

std::vector<ChangeEvent> History::events() const {
  std::map<std::pair<std::size_t, bool>, ChangeEvent> by_run;
  for (const Trend& trend : trends) {
    for (const ChangePoint& point : trend.change_points)
      by_run[{trend.runs[point.at], point.gradual()}].change_points.emplace_back(&trend, &point);
  }
  std::vector<ChangeEvent> all;
  for (auto& [key, event] : by_run) {
    event.run = key.first;
    std::uint32_t before = 0;
    for (const auto& [trend, point] : event.change_points) {
      before = std::max(before, trend->runs[point->at - 1]);
      event.until = std::max<std::size_t>(event.until, trend->runs[point->until]);
      for (method::Change& change : trend->method_changes_at(*point)) {
        if (std::ranges::count(event.method_changes, change) == 0)
          event.method_changes.push_back(std::move(change));
      }
    }
    event.changes = environment_changes(runs[before], runs[event.until]);
    event.summaries = summaries_of(event, trends);
    all.push_back(std::move(event));
  }
  return all;
}

}  // namespace rdmabench
