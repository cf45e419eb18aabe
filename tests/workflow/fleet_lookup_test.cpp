// Finding a fleet sweep must cost the same however many nights the database holds.
#include <sqlite3.h>

#include "fleet/launcher.hpp"
#include "fleet/simulation.hpp"
#include "support/assertions.hpp"
#include "support/process.hpp"
#include "workflow/fleet.hpp"
#include "workflow/report.hpp"

namespace rdmabench::test {
namespace {

/// Counts the instructions that SQLite runs on the connections that are opened while it exists.
class SqliteStepCounter {
 public:
  SqliteStepCounter() {
    steps = 0;
    sqlite3_auto_extension(entry_point());
  }
  SqliteStepCounter(const SqliteStepCounter&) = delete;
  SqliteStepCounter& operator=(const SqliteStepCounter&) = delete;
  ~SqliteStepCounter() { sqlite3_cancel_auto_extension(entry_point()); }

  static inline std::size_t steps = 0;

 private:
  using EntryPoint = void (*)();

  static int count_step(void* /*unused*/) {
    ++steps;
    return 0;
  }
  static int watch(sqlite3* connection, char** /*error*/, const sqlite3_api_routines* /*api*/) {
    sqlite3_progress_handler(connection, 1, count_step, nullptr);
    return SQLITE_OK;
  }
  static EntryPoint entry_point() { return reinterpret_cast<EntryPoint>(watch); }
};

class FleetLookup : public testing::Test {
 protected:
  static std::string date_of(int night) { return fmt::format("2026-01-{:02}T02:00:00Z", night); }

  /// Stores a sweep for each night, and then as many runs that are not of a fleet.
  std::string database_after(int nights) {
    SimulatedFleet fleet;
    fleet.rounds = rounds_of_sample(4, 2, 0);
    std::vector<rdmabench::Run> runs;
    for (int night = 1; night <= nights; ++night) {
      for (rdmabench::Run& run : fleet.runs()) {
        run.started = date_of(night);
        run.uid += run.started;
        run.tags[kFleetTag] = fmt::format("night{:02}", night);
        runs.push_back(std::move(run));
      }
      rdmabench::Run& other = runs.emplace_back();
      other.uid = other.started = fmt::format("2026-02-{:02}T02:00:00Z", night);
    }
    std::string path = scratch.path(fmt::format("{}.db", nights));
    Store(path, Store::Access::kWrite).merge(runs);
    return path;
  }

  void expect_same_cost(const std::function<void(Store&)>& work) {
    const auto steps_after = [&](int nights) {
      database = database_after(nights);
      const SqliteStepCounter counter;
      Store store(database, Store::Access::kRead);
      work(store);
      return SqliteStepCounter::steps;
    };
    const std::size_t early = steps_after(2);
    EXPECT_GT(early, 0U);
    EXPECT_EQ(steps_after(20), early);
  }

  Scratch scratch;
  std::string database;  ///< the one that `work` is given
};

TEST_F(FleetLookup, TheLatestSweepCostsTheSameOnAnyNight) {
  expect_same_cost([](Store& store) {
    const auto pairs = workflow::find_fleet_sweep(store, "latest");
    ASSERT_EQ(pairs.size(), 4U);
    EXPECT_NE(fact(pairs[0].tags, kFleetTag), "night01");
  });
}

TEST_F(FleetLookup, ASweepByItsIdCostsTheSameOnAnyNight) {
  expect_same_cost([](Store& store) {
    EXPECT_EQ(workflow::find_fleet_sweep(store, "night01").size(), 4U);
    EXPECT_TRUE(workflow::find_fleet_sweep(store, "a new id").empty());
  });
}

TEST_F(FleetLookup, RefusingATakenIdCostsTheSameOnAnyNight) {
  workflow::FleetSweep sweep;
  sweep.settings.plan.tags[kFleetTag] = "night01";
  expect_same_cost([&](Store& /*store*/) {
    EXPECT_THAT(error_of([&] { workflow::measure_fleet(database, sweep, *ssh_launcher({})); }),
                HasSubstr("already has a fleet sweep"));
  });
}

TEST_F(FleetLookup, ASweepsReportAndTheLatestRunCostTheSameOnAnyNight) {
  workflow::ReportOptions options;
  options.runs.tags[kFleetTag] = "night01";
  options.directory = scratch.path("report");
  expect_same_cost([&](Store& store) {
    EXPECT_THAT(workflow::report(store, options).page, HasSubstr("index.html"));
    EXPECT_GT(store.runs().find("latest"), 0);
  });
}

}  // namespace
}  // namespace rdmabench::test
