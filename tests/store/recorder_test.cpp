#include "store/recorder.hpp"

#include <filesystem>

#include "store/open_query.hpp"
#include "store/store.hpp"
#include "support/program.hpp"
#include "support/sample_run.hpp"

namespace rdmabench::test {
namespace {

class Recording : public ProgramTest {
 protected:
  void SetUp() override { const Store created(database, Store::Access::kWrite); }

  Recorder recorder() {
    return {database, [this](const std::string& line) { said.push_back(line); }};
  }
  /// One more repetition of the sample run's pending cell.
  void measure(Recorder& into, double gbps) {
    CellResult& result = run.cells[6];
    result.status = Status::kOk;
    result.fault = {};
    result.samples.emplace_back().figures[Metric::kBandwidth] = gbps;
    summarise(result);
    into.update_cell(run, 6, result, true);
  }
  bool reads_back_whole() {
    Store store(database, Store::Access::kRead);
    run.id = store.id_of(run.uid);
    return store.load(run.id) == run;
  }
  [[nodiscard]] std::string backlog() const { return database + "-backlog"; }

  rdmabench::Run run = sample_run();
  std::vector<std::string> said;
};

TEST_F(Recording, TwoWritersCannotStoreOneRepetitionTwice) {
  Recorder first = recorder();
  first.add({&run, 1});
  measure(first, 1);
  EXPECT_THAT(error_of<CannotRun>([&] { recorder().update_cell(run, 6, run.cells[6], true); }),
              HasSubstr("resumed twice"));
  EXPECT_THAT(said, testing::IsEmpty());
}

TEST_F(Recording, AWholeRunWaitsBesideALockedDatabaseAndIsReadFromThere) {
  {
    const OpenQuery pager(database);
    Recorder waiting = recorder();
    const std::string finished = std::exchange(run.finished, "");
    waiting.add({&run, 1});
    measure(waiting, 1.0 / 3);
    run.finished = finished;
    waiting.finish(run);
    EXPECT_THAT(said, testing::ElementsAre(HasSubstr(backlog())));
    EXPECT_TRUE(reads_back_whole());
    EXPECT_EQ(sql("SELECT count(*) FROM runs"), "0");
  }
  EXPECT_TRUE(reads_back_whole());
  EXPECT_EQ(sql("SELECT count(*) FROM runs"), "1");
  EXPECT_FALSE(std::filesystem::exists(backlog()));
}

TEST_F(Recording, ASweepCatchesUpEachTimeTheReaderLeaves) {
  Recorder sweep = recorder();
  sweep.add({&run, 1});
  for (const double gbps : {1, 4}) {
    {
      const OpenQuery pager(database);
      measure(sweep, gbps);
      measure(sweep, gbps + 1);
    }
    measure(sweep, gbps + 2);
  }
  EXPECT_TRUE(reads_back_whole());
  EXPECT_EQ(sql("SELECT group_concat(bw_avg_gbps, ' ') FROM samples WHERE cell_id = 7"),
            "1.0 2.0 3.0 4.0 5.0 6.0");
  EXPECT_EQ(said.size(), 1U);
}

TEST_F(Recording, ARunMayComeCellByCellAsItDoesToAPerftestServer) {
  Recorder server = recorder();
  std::optional<OpenQuery> pager;
  for (std::size_t position = 0; position < run.cells.size(); ++position) {
    if (position == 2) pager.emplace(database);
    if (position == 5) pager.reset();
    auto part = run;
    part.cells = {run.cells[position]};
    server.add({&part, 1}, position);
  }
  EXPECT_TRUE(reads_back_whole());
}

TEST_F(Recording, ABacklogThatOutlivesItsStoringChangesNothingTheSecondTime) {
  Recorder sweep = recorder();
  {
    const OpenQuery pager(database);
    sweep.add({&run, 1});
    measure(sweep, 1);
  }
  std::filesystem::copy(backlog(), scratch.path("copy"));
  measure(sweep, 2);
  ASSERT_TRUE(reads_back_whole());
  std::filesystem::copy(scratch.path("copy"), backlog());
  EXPECT_TRUE(reads_back_whole());
}

TEST_F(Recording, AnOlderDatabaseIsUpgradedOnceTheReaderLeaves) {
  database = scratch.path("old.db");
  ASSERT_EQ(sql(".read '" + source_file("tests/store/version-1.sql") + "'"), "");
  {
    const OpenQuery pager(database);
    recorder().add({&run, 1});
    EXPECT_TRUE(reads_back_whole());
    EXPECT_EQ(sql("PRAGMA user_version"), "1");
  }
  EXPECT_TRUE(reads_back_whole());
  EXPECT_EQ(sql("SELECT count(*) FROM runs"), "4");
}

TEST_F(Recording, ADamagedBacklogIsNamedAndKept) {
  std::filesystem::create_directory(backlog());
  scratch.write("results.db-backlog/1.jsonl.part", "{");
  EXPECT_EQ(rdmabench({"runs"}).status, 0) << "a file that was never finished is no damage";
  const std::string file = scratch.write("results.db-backlog/1.jsonl", "{");
  const CommandResult check = rdmabench({"check"});
  EXPECT_EQ(check.status, 2);
  EXPECT_THAT(check.err, AllOf(HasSubstr(file), HasSubstr("damaged")));
  EXPECT_TRUE(std::filesystem::exists(file));
}

}  // namespace
}  // namespace rdmabench::test
