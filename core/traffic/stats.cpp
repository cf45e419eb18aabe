#include "traffic/stats.hpp"

#include <algorithm>

namespace rdmabench {
namespace {

std::vector<double> slices_of(std::span<const WorkerStats> threads, Clock::time_point begin,
                              Clock::time_point end, bool latency) {
  constexpr auto kCount = static_cast<std::int64_t>(TrafficStats::kSlices);
  std::vector<double> slices;
  for (std::int64_t slice = 0; slice < kCount; ++slice) {
    const auto from = begin + (end - begin) * slice / kCount;
    const auto to = begin + (end - begin) * (slice + 1) / kCount;
    double messages = 0;
    double latency_ns = 0;
    for (const WorkerStats& thread : threads) {
      messages += thread.timeline.at(to).messages - thread.timeline.at(from).messages;
      latency_ns += thread.timeline.at(to).latency_ns - thread.timeline.at(from).latency_ns;
    }
    if (!latency) {
      slices.push_back(messages / to_seconds(std::max(to - from, Nanoseconds(1))));
    } else if (messages > 0) {
      slices.push_back(latency_ns / messages);
    }
  }
  return slices;
}

}  // namespace

void Timeline::add(const Mark& mark) {
  if (marks_.size() >= kMaxMarks) {
    for (std::size_t i = 1; i < kMaxMarks / 2; ++i) marks_[i] = marks_[2 * i];
    marks_.resize(kMaxMarks / 2);
    spacing_ = std::max<Nanoseconds>(2 * spacing_, (mark.time - first().time) / kMaxMarks);
  }
  marks_.push_back(mark);
}

Mark Timeline::at(Clock::time_point time) const {
  const auto after = std::ranges::upper_bound(marks_, time, {}, &Mark::time);
  if (after == marks_.begin()) return first();
  if (after == marks_.end()) return last();
  const Mark& before = *(after - 1);
  const double share = to_seconds(time - before.time) / to_seconds(after->time - before.time);
  return {time, before.messages + share * (after->messages - before.messages),
          before.latency_ns + share * (after->latency_ns - before.latency_ns)};
}

TrafficStats combined(std::span<const WorkerStats> threads, bool latency) {
  TrafficStats stats;
  auto begin = Clock::time_point::max();
  auto end = Clock::time_point::min();
  std::vector<double> send_qps;
  for (const WorkerStats& thread : threads) {
    stats.sent += thread.sent;
    stats.received += thread.received;
    stats.lost_pings += thread.lost_pings;
    stats.user_pct += thread.user_pct;
    stats.system_pct += thread.system_pct;
    if (thread.timeline.empty()) continue;
    begin = std::min(begin, thread.timeline.first().time);
    end = std::max(end, thread.timeline.last().time);
    send_qps.insert(send_qps.end(), thread.send_qps.begin(), thread.send_qps.end());
  }
  if (send_qps.empty()) return stats;

  stats.seconds = to_seconds(end - begin);
  stats.min_per_qp = std::ranges::min(send_qps);
  stats.max_per_qp = std::ranges::max(send_qps);
  stats.slices = slices_of(threads, begin, end, latency);
  if (latency) {
    const WorkerStats& only = threads[0];
    stats.mean_ns = only.timeline.last().latency_ns / only.timeline.last().messages;
    stats.min_ns = only.min_ns;
    stats.max_ns = only.max_ns;
    stats.histogram = only.histogram;
  }
  return stats;
}

}  // namespace rdmabench
