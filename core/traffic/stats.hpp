#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/units.hpp"
#include "model/histogram.hpp"

namespace rdmabench {

/// A thread's running totals at one moment.
struct Mark {
  Clock::time_point time;
  double messages = 0;
  double latency_ns = 0;
};

/// Totals over time in constant memory: when it is full, every second mark goes.
class Timeline {
 public:
  static constexpr std::size_t kMaxMarks = 256;

  void start(Clock::time_point time) {
    marks_.reserve(kMaxMarks + 1);
    marks_.assign(1, {time, 0, 0});
  }
  void offer(const Mark& mark) {
    if (mark.time - marks_.back().time >= spacing_) add(mark);
  }
  void add(const Mark& mark);

  [[nodiscard]] bool empty() const { return marks_.empty(); }
  [[nodiscard]] const Mark& first() const { return marks_.front(); }
  [[nodiscard]] const Mark& last() const { return marks_.back(); }
  /// Interpolated between marks.
  [[nodiscard]] Mark at(Clock::time_point time) const;

 private:
  std::vector<Mark> marks_;
  Nanoseconds spacing_ = std::chrono::microseconds(100);
};

/// What one thread did in one step.
struct WorkerStats {
  Timeline timeline;  ///< empty if it timed nothing
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  std::uint64_t lost_pings = 0;  ///< pings
  std::vector<double> send_qps;  ///< each lane's messages a second, or its mean latency in ns
  std::uint64_t min_ns = UINT64_MAX;
  std::uint64_t max_ns = 0;
  Buckets histogram;
  double user_pct = 0;
  double system_pct = 0;
};

/// What one end did in one step. Rates are in messages a second, latencies in nanoseconds.
struct TrafficStats {
  static constexpr std::size_t kSlices = 10;

  double seconds = 0;  ///< from its first post to its last completion
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  std::uint64_t lost_pings = 0;
  double min_per_qp = 0;
  double max_per_qp = 0;
  std::vector<double> slices;  ///< the rate, or mean latency, in each tenth of the window
  double mean_ns = 0;
  std::uint64_t min_ns = 0;
  std::uint64_t max_ns = 0;
  Buckets histogram;
  double user_pct = 0;  ///< of one CPU
  double system_pct = 0;
};

TrafficStats combined(std::span<const WorkerStats> threads, bool latency);

}  // namespace rdmabench
