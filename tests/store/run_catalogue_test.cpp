#include "store/store.hpp"
#include "support/program.hpp"

namespace rdmabench::test {
namespace {

class Catalogue : public ProgramTest {
 protected:
  static std::string hours_from_now(int hours) {
    return format_timestamp(std::chrono::system_clock::now() + std::chrono::hours(hours));
  }

  /// Stores a run without cells, and returns its id.
  std::int64_t add(const std::string& started, const std::string& testbed, const Facts& tags = {}) {
    rdmabench::Run run;
    run.started = started;
    run.uid = testbed + "@" + started;
    run.label = "night";
    run.testbed = testbed;
    run.tags = tags;
    run.client = run.server = {{"host", "node1"}};
    store.add(run);
    return run.id;
  }

  Store store{database, Store::Access::kWrite};
  RunCatalogue runs = store.runs();
};

TEST_F(Catalogue, ARunDatedInTheFutureIsNotTheNewest) {
  const auto wrong = add(hours_from_now(36 * 365 * 24), "a", {{"fleet", "wrong"}});
  const auto right = add(hours_from_now(-1), "a", {{"fleet", "right"}});
  add(hours_from_now(-25), "a", {{"fleet", "old"}});
  EXPECT_EQ(runs.find("latest"), right);
  EXPECT_EQ(runs.find("night"), right);
  EXPECT_EQ(runs.find(std::to_string(wrong)), wrong);
  EXPECT_EQ(runs.newest_of_each_testbed(), std::vector{right});
  EXPECT_EQ(runs.latest_fleet_sweep(), "right");
  EXPECT_EQ(runs.future_dated(), std::vector{wrong});
}

TEST_F(Catalogue, AClockThatIsLessThanADayAheadIsBelieved) {
  add(hours_from_now(0), "a");
  const auto ahead = add(hours_from_now(23), "a");
  const auto wrong = add(hours_from_now(25), "a");
  EXPECT_EQ(runs.find("latest"), ahead);
  EXPECT_EQ(runs.future_dated(), std::vector{wrong});
}

TEST_F(Catalogue, OfRunsThatAreAllInTheFutureTheNewestIsTaken) {
  const auto later = add(hours_from_now(200), "b", {{"fleet", "later"}});
  add(hours_from_now(100), "b", {{"fleet", "sooner"}});
  EXPECT_EQ(runs.find("latest"), later);
  EXPECT_EQ(runs.find("night"), later);
  EXPECT_EQ(runs.latest_fleet_sweep(), "later");
  const auto without_testbed = add(hours_from_now(-1), "");
  EXPECT_EQ(runs.newest_of_each_testbed(), (std::vector{without_testbed, later}));
}

TEST_F(Catalogue, TheListMarksARunDatedInTheFuture) {
  const std::string right = hours_from_now(-1);
  const std::string wrong = hours_from_now(100);
  add(right, "a");
  add(wrong, "a");
  EXPECT_THAT(rdmabench({"runs"}).out,
              AllOf(HasSubstr(wrong + " (in the future)"), Not(HasSubstr(right + " (in"))));
  const Json listed = Json::parse(rdmabench({"runs", "--format", "json"}).out)["runs"];
  EXPECT_EQ(listed.at(0)["future_dated"], Json(false));
  EXPECT_EQ(listed.at(1)["future_dated"], Json(true));
}

}  // namespace
}  // namespace rdmabench::test
