// The workflows that need no device, called as a library.
#include <fmt/format.h>

#include <filesystem>

#include "support/assertions.hpp"
#include "support/process.hpp"
#include "workflow/accept.hpp"
#include "workflow/check.hpp"
#include "workflow/compare.hpp"
#include "workflow/history.hpp"
#include "workflow/import.hpp"
#include "workflow/run.hpp"

namespace rdmabench::test {
namespace {

class StoredRunWorkflows : public testing::Test {
 protected:
  /// One run a day, labelled `day1` and so on and tagged with its week. Each has a host cell at
  /// 100 Gb/s and a dmabuf cell that falls from 100 to 50 Gb/s on day 21.
  std::vector<workflow::ImportedRun> import_days(int first, int last) {
    std::string rows;
    for (int day = first; day <= last; ++day) {
      for (const bool gpu : {false, true}) {
        rows += fmt::format(
            R"({{"run": "day{0}", "started": "2026-01-{0:02}", "testbed": "a", "op": "write", )"
            R"("kind": "bw", "size": 65536, "memory": "{1}", "bw_avg_gbps": {2}, )"
            R"("tags": {{"week": "{3}"}}}})"
            "\n",
            day, gpu ? "dmabuf" : "host", (gpu && day > 20 ? 50 : 100) + day % 3 * 0.1, day / 7);
      }
    }
    std::vector<workflow::ImportedRun> runs;
    workflow::import_files(database, {scratch.write("days.jsonl", rows)}, {},
                           [&](const workflow::ImportedRun& run) { runs.push_back(run); });
    return runs;
  }

  [[nodiscard]] Store open_store() const { return {database, Store::Access::kRead}; }

  Scratch scratch;
  std::string database = scratch.path("results.db");
};

TEST_F(StoredRunWorkflows, ImportCountsOnlyTheCellsThatAreNew) {
  import_days(1, 1);
  const auto runs = import_days(1, 2);
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_EQ(runs[0].new_cells, 0U);
  EXPECT_EQ(runs[1].new_cells, 2U);
  EXPECT_EQ(runs[1].run.label, "day2");
  EXPECT_EQ(runs[1].run.id, 2);
}

TEST_F(StoredRunWorkflows, ImportOfABadFileCreatesNoDatabase) {
  EXPECT_THROW(workflow::import_files(database, {scratch.write("bad.jsonl", "{")}, {}), InputError);
  EXPECT_FALSE(std::filesystem::exists(database));
}

TEST_F(StoredRunWorkflows, CheckGivesAnAssessmentForEachSelectedRun) {
  import_days(1, 22);
  Store store = open_store();
  workflow::CheckOptions options;
  options.runs.tags = {{"week", "3"}};
  const workflow::AssessedRuns result = workflow::check(store, options);
  ASSERT_EQ(result.assessments.size(), 2U);
  EXPECT_EQ(result.assessments[0].run->label, "day21");
  EXPECT_EQ(result.assessments[0].count(Verdict::kOk), 1U);
  EXPECT_EQ(result.assessments[1].count(Verdict::kRegression), 1U);

  options.runs.names = {"day1"};
  EXPECT_THROW(workflow::check(store, options), InputError) << "both names and tags";
}

TEST_F(StoredRunWorkflows, AcceptRestartsOnlyTheBaselinesOfChangedCells) {
  import_days(1, 22);
  Store store = open_store();
  ASSERT_TRUE(workflow::check(store, {}).assessments.at(0).fails());
  const workflow::AcceptResult result = workflow::accept_run(store, {});
  EXPECT_EQ(result.accepted_cells, 1U);
  EXPECT_EQ(result.unchanged_cells, 1U);
  EXPECT_FALSE(result.expect_rules_fail);
  EXPECT_FALSE(workflow::check(store, {}).assessments.at(0).fails());
}

TEST_F(StoredRunWorkflows, CompareFindsAHostTwinThatTheSelectorLeavesOut) {
  import_days(21, 21);
  Store store = open_store();
  workflow::CompareOptions options;
  options.where = {"memory=dmabuf"};
  const workflow::AssessedRuns result = workflow::compare(store, options);
  ASSERT_EQ(result.assessments.at(0).findings.size(), 1U);
  const Finding& finding = result.assessments[0].findings[0];
  EXPECT_EQ(finding.verdict, Verdict::kGap);
  EXPECT_EQ(finding.change_pct, -50);

  options.limits.threshold_pct = 60;
  EXPECT_FALSE(workflow::compare(store, options).assessments.at(0).fails());
}

TEST_F(StoredRunWorkflows, CompareOfTwoRunsMeasuresFromTheBaselineRun) {
  import_days(20, 21);
  Store store = open_store();
  workflow::CompareOptions options;
  options.baseline_run = "day20";
  options.run = "day21";
  EXPECT_EQ(workflow::compare(store, options).assessments.at(0).count(Verdict::kRegression), 1U);
  options.baseline_run = "day21";
  options.run = "day20";
  EXPECT_EQ(workflow::compare(store, options).assessments.at(0).count(Verdict::kImproved), 1U);
}

TEST_F(StoredRunWorkflows, AHistoryCanEndAtAnEarlierRun) {
  import_days(1, 28);
  Store store = open_store();
  const workflow::Histories whole = workflow::load_histories(store, {});
  ASSERT_EQ(whole.testbeds.size(), 1U);
  EXPECT_EQ(whole.testbeds[0].runs.size(), 28U);
  EXPECT_EQ(whole.testbeds[0].events().size(), 1U);

  const rdmabench::Run last = store.load(store.runs().find("day20"));
  const workflow::Histories early = workflow::load_histories_ending_at(store, {&last}, 15);
  EXPECT_EQ(early.testbeds.at(0).runs.front().label, "day6");
  EXPECT_EQ(early.testbeds.at(0).runs.back().label, "day20");
  EXPECT_TRUE(early.testbeds.at(0).events().empty());
}

TEST_F(StoredRunWorkflows, ARunWithoutItsScenarioCannotBeResumed) {
  import_days(1, 1);
  Store store = open_store();
  EXPECT_THAT(error_of([&] { workflow::load_run_to_resume(store, "day1"); }),
              HasSubstr("imported without its scenario"));
}

TEST_F(StoredRunWorkflows, PlansDifferByTheirCellsOrTheirSettings) {
  const std::string file = scratch.write("s.json", R"({"matrix": {"qps": [1, 2]}})");
  const auto same_with = [&](const PlanOptions& adjustments) {
    return workflow::same_plan(workflow::plan_from_files({file}, {}),
                               workflow::plan_from_files({file}, adjustments));
  };
  EXPECT_TRUE(same_with({{"qps=1,2"}, {}}));
  EXPECT_FALSE(same_with({{}, {"qps=1"}}));
  EXPECT_FALSE(same_with({{"repetitions=9"}, {}}));
}

}  // namespace
}  // namespace rdmabench::test
