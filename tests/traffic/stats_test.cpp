#include "traffic/stats.hpp"

#include <gtest/gtest.h>

namespace rdmabench::test {
namespace {

TEST(TrafficStats, AStallShowsInItsSliceHoweverLongTheWindow) {
  std::vector<WorkerStats> workers(2);
  for (WorkerStats& worker : workers) {
    worker.per_qp = {&worker == workers.data() ? 10.0 : 30.0};
    worker.timeline.start({});
    double messages = 0;
    for (int millisecond = 1; millisecond <= 100'000; ++millisecond) {
      if (millisecond / 10'000 != 3) ++messages;
      const TimelinePoint point{Clock::time_point(std::chrono::milliseconds(millisecond)), messages,
                                0};
      millisecond < 100'000 ? worker.timeline.add_if_due(point) : worker.timeline.add(point);
    }
  }
  const TrafficStats stats = combine_stats(workers, false);
  EXPECT_DOUBLE_EQ(stats.seconds, 100);
  EXPECT_EQ(std::pair(stats.min_per_qp, stats.max_per_qp), std::pair(10.0, 30.0));
  ASSERT_EQ(stats.slices.size(), 10U);
  for (std::size_t i = 0; i < 10; ++i) EXPECT_NEAR(stats.slices[i], i == 3 ? 0 : 2000, 100) << i;
}

}  // namespace
}  // namespace rdmabench::test
