// label, delete and prune.
#include <cmath>
#include <filesystem>

#include "cli/nights.hpp"
#include "support/sample_run.hpp"
#include "system/file.hpp"

namespace rdmabench::test {
namespace {

class Housekeeping : public NightsTest {
 protected:
  [[nodiscard]] std::string labels() const {
    return sql(
        "SELECT group_concat(label, ' ') FROM (SELECT label FROM runs ORDER BY started, id)");
  }
  void expect_no_orphans() const {
    EXPECT_EQ(sql("PRAGMA foreign_key_check"), "");
    EXPECT_EQ(sql("SELECT id FROM configurations EXCEPT SELECT configuration_id FROM cells"), "");
    EXPECT_EQ(sql("SELECT testbed FROM gate_states UNION SELECT testbed FROM gate_origins "
                  "EXCEPT SELECT testbed FROM runs"),
              "");
    EXPECT_EQ(sql("PRAGMA freelist_count"), "0");
  }
};

TEST_F(Housekeeping, PruningKeepsARegressionOpenAndGivesTheSpaceBack) {
  import_nights(0, 59);
  const std::string verdict = rdmabench({"check"}).out;
  const std::string bytes = read_file(database);
  EXPECT_THAT(
      rdmabench({"prune", "--keep", "2", "--dry-run"}).out,
      AllOf(HasSubstr("\"a57\""), Not(HasSubstr("\"a58\"")), HasSubstr("Would remove 58 runs.")));
  EXPECT_EQ(read_file(database), bytes);

  EXPECT_THAT(rdmabench({"prune", "--keep", "2"}).out, HasSubstr("Removed 58 runs."));
  EXPECT_EQ(labels(), "a58 a59");
  EXPECT_LT(std::filesystem::file_size(database), bytes.size() * 3 / 4);
  expect_no_orphans();
  EXPECT_EQ(rdmabench({"check"}).out, verdict);
  ASSERT_EQ(sql("DELETE FROM gate_states"), "");
  EXPECT_EQ(rdmabench({"check"}).out, verdict);

  import_nights(0, 10);  // as when a node's whole export is imported again
  EXPECT_EQ(rdmabench({"check"}).out, verdict);
  EXPECT_EQ(check_summary({"a10"}), "0:");
  EXPECT_EQ(rdmabench({"prune", "--keep", "1"}).status, 0);
  EXPECT_EQ(rdmabench({"check"}).out, verdict);

  ASSERT_EQ(sql("UPDATE gate_origins SET state = '{}'"), "");
  EXPECT_THAT(rdmabench({"check"}).err, HasSubstr("is damaged"));
}

TEST_F(Housekeeping, PruningAfterEveryFewNightsChangesNoVerdict) {
  const auto drift = [](int night, bool, int) {
    return gbps((100 + night * 7 % 5 * 0.3) * std::pow(0.997, night));
  };
  const std::string whole = database;
  for (int night = 0; night < 36; night += 6) {
    database = whole;
    import_nights(night, night + 5, drift);
    const std::string verdict = rdmabench({"check"}).out;
    database = scratch.path("pruned.db");
    import_nights(night, night + 5, drift);
    ASSERT_EQ(rdmabench({"prune", "--keep", "1"}).status, 0);
    EXPECT_EQ(rdmabench({"check"}).out, verdict);
  }
  EXPECT_EQ(check_summary(), "1: 8 regression");
}

TEST_F(Housekeeping, PruningByDateRemovesAWholeTestbedUnlessItIsFailing) {
  import_nights(0, 22, gpu_drop_at_night_20, "failing");
  import_nights(
      0, 2, [](int, bool, int) { return R"("mtu": 256, )" + gbps(1); }, "gone");
  import_nights(25, 29, gpu_drop_at_night_20, "a");
  EXPECT_THAT(rdmabench({"prune", "--before", "2026-02-01", "--keep", "3"}).out,
              HasSubstr("Removed 22 runs."));
  EXPECT_THAT(rdmabench({"prune", "--before", "2026-02-01"}).out,
              HasSubstr("Kept: run failing22 on failing, because"));
  EXPECT_EQ(labels(), "failing22 a28 a29");
  EXPECT_EQ(check_summary({"failing22"}), "1: 2 regression");
  expect_no_orphans();
  for (const Words& wrong : {Words{}, {"--keep", "0"}, {"--before", "soon"}, {"a28"}})
    EXPECT_EQ(rdmabench(Words{"prune"} + wrong).status, 2);
}

TEST_F(Housekeeping, AFleetSweepIsPrunedAsAWhole) {
  std::string rows;
  for (int sweep = 1; sweep <= 3; ++sweep) {
    for (int pair = 1; pair <= 2; ++pair) {
      rows += fmt::format(
          R"({{"run": "s{0}p{1}", "started": "2026-01-0{0}T0{1}:00", "testbed": "{0}-{1}", "tags": {{"fleet": "s{0}"}}, )"
          R"("op": "write", "kind": "bw", "size": 64, "bw_avg_gbps": 1}})"
          "\n",
          sweep, pair);
    }
  }
  ASSERT_EQ(rdmabench({"import", scratch.write("fleet.jsonl", rows)}).status, 0);
  ASSERT_EQ(rdmabench({"prune", "--before", "2026-01-02T01:30"}).status, 0);
  EXPECT_EQ(labels(), "s2p1 s2p2 s3p1 s3p2");
  ASSERT_EQ(rdmabench({"prune", "--keep", "1"}).status, 0);
  EXPECT_EQ(labels(), "s3p1 s3p2");
}

TEST_F(Housekeeping, DeleteRefusesToHideARegressionUnlessItIsForced) {
  import_nights(10, 23);
  EXPECT_THAT(rdmabench({"delete", "a11", "a22", "--dry-run"}).out,
              HasSubstr("Would remove 2 runs."));
  EXPECT_THAT(rdmabench({"delete", "a11", "a22"}).out, HasSubstr("Removed 2 runs."));
  EXPECT_EQ(check_summary(), "1: 2 regression");
  const std::string before = labels();
  Words baseline{"delete", "a10"};
  for (int night = 12; night < 20; ++night) baseline.push_back(fmt::format("a{}", night));
  for (const Words& command :
       {baseline, Words{"delete", "a21", "a23"}, baseline + Words{"a20", "a21", "a23"}}) {
    const CommandResult end = rdmabench(command);
    EXPECT_EQ(end.status, 2);
    EXPECT_THAT(end.err,
                HasSubstr("would hide the regression of write bw 64 KiB memory=dmabuf on a"));
  }
  EXPECT_EQ(rdmabench({"delete", "a10", "absent"}).status, 2);
  EXPECT_EQ(rdmabench({"delete"}).status, 2);
  EXPECT_EQ(labels(), before);

  EXPECT_THAT(rdmabench({"delete", "a20", "a21", "a23", "--force"}).out,
              HasSubstr("This hides the regression"));
  EXPECT_EQ(check_summary(), "0:");
  EXPECT_EQ(rdmabench(baseline).status, 0);
  EXPECT_EQ(sql("SELECT count(*) FROM repetitions"), "0");
  expect_no_orphans();
}

TEST_F(Housekeeping, ANewLabelShowsEverywhere) {
  import_nights(0, 24);
  EXPECT_EQ(rdmabench({"label", "a20", "x", "--dry-run"}).status, 0);
  EXPECT_EQ(rdmabench({"label", "a20", "Latest"}).status, 2);
  EXPECT_EQ(rdmabench({"label", "a20"}).status, 2);
  ASSERT_EQ(rdmabench({"label", "a20", std::string(kAwkwardText)}).status, 0);
  const auto since = [&] {
    return Json::parse(
        rdmabench({"check", "--format", "json"}).out)["summaries"][0]["since"]["run"];
  };
  EXPECT_EQ(since(), std::string(kAwkwardText));
  ASSERT_EQ(rdmabench({"label", "21", ""}).status, 0);
  EXPECT_EQ(since(), "21");
}

TEST_F(Housekeeping, MakesNoDatabase) {
  for (const Words& command : {Words{"delete", "1"}, {"label", "1", "a"}, {"prune", "--keep", "1"}})
    EXPECT_EQ(rdmabench(command).status, 2);
  EXPECT_FALSE(std::filesystem::exists(database));
}

}  // namespace
}  // namespace rdmabench::test
