#include "workflow/fleet_plan.hpp"

#include "support/assertions.hpp"
#include "support/cells.hpp"
#include "support/process.hpp"

namespace rdmabench::test {
namespace {

/// Has four nodes, whose running servers serve the given rails. It starts nothing.
class FourNodeLauncher : public Launcher {
 public:
  explicit FourNodeLauncher(Words rails = {}) : rails_(std::move(rails)) {}

  [[nodiscard]] Words nodes() const override { return {"a", "b", "c", "d"}; }
  [[nodiscard]] Words command(const std::string& /*node*/) const override { return {}; }
  [[nodiscard]] Words running_server_rails() const override { return rails_; }

 private:
  Words rails_;
};

TEST(FleetPlanning, NodesAndRailsComeFromTheLauncherUnlessTheyAreGiven) {
  EXPECT_EQ(workflow::plan_fleet({}, FourNodeLauncher()).rails, Words{""});
  const FourNodeLauncher launcher({"net1", "net2"});
  workflow::FleetPlanOptions options;
  EXPECT_EQ(workflow::plan_fleet(options, launcher).nodes, launcher.nodes());
  EXPECT_EQ(workflow::plan_fleet(options, launcher).rails, launcher.running_server_rails());

  options.hosts = Words{"x", "y"};
  options.rails = Words{"net2"};
  EXPECT_EQ(workflow::plan_fleet(options, launcher).nodes, options.hosts);
  EXPECT_EQ(workflow::plan_fleet(options, launcher).rails, options.rails);
  options.rails = Words{"net3"};
  EXPECT_THAT(error_of([&] { workflow::plan_fleet(options, launcher); }), HasSubstr("net3"));
}

TEST(FleetPlanning, TheExpectedTimeCountsRoundsRailsAndTheLimitOnParallelPairs) {
  workflow::FleetPlanOptions options;
  options.pattern = workflow::PairPattern::kAllPairs;
  const FleetPlan plan = workflow::plan_fleet(options, FourNodeLauncher({"net1", "net2"}));
  ASSERT_EQ(plan.pair_count(), 12U);
  const auto one_second =
      plan_from_json(R"({"run": {"repetitions": 1, "warmup": 0, "duration": "1s"}, "matrix": {}})");
  EXPECT_EQ(workflow::expected_fleet_time(plan, one_second, 2), std::chrono::seconds(6));
  EXPECT_EQ(workflow::expected_fleet_time(plan, one_second, 1), std::chrono::seconds(12));
}

}  // namespace
}  // namespace rdmabench::test
