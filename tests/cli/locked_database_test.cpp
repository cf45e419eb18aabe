// Commands beside another program that reads the database, and beside a database that is not there.
#include <algorithm>
#include <csignal>
#include <filesystem>

#include "store/open_query.hpp"
#include "support/program.hpp"
#include "system/file.hpp"

namespace rdmabench::test {
namespace {

class SharedDatabase : public ProgramTest {
 protected:
  void SetUp() override { environment = on_emulator("blind,polled"); }

  Words sweep(const std::string& label, int repetitions = 1) {
    const std::string settings =
        R"("warmup": 0, "duration": "5ms", "verify": false, "repetitions": )" +
        std::to_string(repetitions);
    return command(
        {"run", scenario(R"("connect": "verbs", "qps": [1, 2])", settings), "--label", label});
  }
  [[nodiscard]] std::string stored_repetitions() const {
    return sql("SELECT count(*) FROM samples");
  }
  [[nodiscard]] std::ptrdiff_t waiting_files() const {
    std::error_code missing;
    return std::ranges::count_if(
        std::filesystem::directory_iterator(database + "-backlog", missing),
        [](const auto& entry) { return entry.path().extension() == ".jsonl"; });
  }
  /// A run with this many cells.
  std::string rows_file(int count) {
    std::string rows;
    for (int size = 1; size <= count; ++size) {
      rows += R"({"run": "n", "started": "2026-01-05", "op": "write", "kind": "bw", )"
              R"("bw_avg_gbps": 1, "size": )" +
              std::to_string(size) + "}\n";
    }
    return scratch.write("rows.jsonl", rows);
  }
};

TEST_F(SharedDatabase, AReaderThatOutlastsASweepCostsNothingAndCheckJudgesTheNewRun) {
  ASSERT_EQ(execute(sweep("yesterday")).status, 0);
  {
    const OpenQuery pager(database);
    const CommandResult run = execute(sweep("tonight", 3) + Words{"--format", "jsonl"});
    ASSERT_EQ(run.status, 0) << run.err;
    const std::size_t notice = run.err.find("Another program has locked");
    EXPECT_LT(notice, run.err.find("repetitions"));
    EXPECT_EQ(notice, run.err.rfind("Another program has locked"));
    EXPECT_EQ(json_lines(run.out).at(1)["samples"].size(), 3U);

    const CommandResult check = rdmabench({"check"});
    EXPECT_THAT(check.out, HasSubstr(R"(2 "tonight")"));
    EXPECT_THAT(check.err, HasSubstr("still wait in"));
    EXPECT_EQ(stored_repetitions(), "2");
  }
  EXPECT_EQ(rdmabench({"runs"}).err, "");
  EXPECT_EQ(stored_repetitions(), "8");
  EXPECT_EQ(sql("SELECT count(finished) FROM runs"), "2");
}

TEST_F(SharedDatabase, ASweepThatIsKilledBesideAReaderResumesBesideIt) {
  ASSERT_EQ(execute(sweep("yesterday")).status, 0);
  std::vector<Json> before;
  {
    const OpenQuery pager(database);
    Process run(sweep("tonight", 100));
    ASSERT_TRUE(eventually([&] { return waiting_files() > 6; }));
    run.signal(SIGKILL);
    run.wait();
    before = rows();
    ASSERT_GE(before.at(0)["samples"].size(), 2U);
    EXPECT_EQ(rdmabench({"run", "--resume", "latest"}).status, 0);
  }
  const std::vector<Json> after = rows();
  EXPECT_EQ(after.at(0)["repetitions"][1], before[0]["repetitions"][1]);
  EXPECT_EQ(stored_repetitions(), "202");
  EXPECT_EQ(waiting_files(), 0);
}

TEST_F(SharedDatabase, OtherWritersSayThatTheyWaitAndLetReadersIn) {
  ASSERT_EQ(execute(sweep("yesterday")).status, 0);
  auto pager = std::make_unique<OpenQuery>(database);
  Process import(command({"import", rows_file(1)}));
  ASSERT_TRUE(import.wait_for_stderr("another program has locked"));
  EXPECT_THAT(rdmabench({"runs"}).out, HasSubstr("yesterday"));
  pager.reset();
  EXPECT_THAT(import.wait().out, HasSubstr("1 cell imported"));
}

TEST_F(SharedDatabase, OutputThatNobodyReadsHoldsNoLock) {
  ASSERT_EQ(rdmabench({"import", rows_file(2000)}).status, 0);
  for (const std::string reader : {"export", "history", "show"}) {
    // The lock is taken once the command has printed something, and cannot print the rest.
    const CommandResult writer = execute({"sh", "-c", R"("$0" "$1" --format json --db "$2" |
            { head -c 1 >/dev/null; sqlite3 -cmd '.timeout 10000' "$2" 'BEGIN EXCLUSIVE'; })",
                                          program_file(), reader, database});
    EXPECT_EQ(writer.status, 0) << reader << ": " << writer.err;
  }
}

TEST_F(SharedDatabase, AnImportTakesNoLockUntilItsInputEnds) {
  ASSERT_EQ(rdmabench({"import", rows_file(2000)}).status, 0);  // more than a pipe holds
  const CommandResult piped =
      execute({"sh", "-c", R"({ "$0" export --db "$1"; sqlite3 "$1" 'BEGIN EXCLUSIVE' >&2; echo; } |
                      "$0" import - --db "$1")",
               program_file(), database});
  EXPECT_THAT(piped.out, HasSubstr("already here"));
  EXPECT_EQ(piped.err, "");
}

TEST_F(SharedDatabase, ACommandThatStoresNothingLeavesNoDatabase) {
  const std::string file = scenario(R"("connect": "verbs")");
  const std::string bad = scratch.write("bad.json", "{");
  const std::vector<Words> commands{{"runs"},
                                    {"show"},
                                    {"export"},
                                    {"check"},
                                    {"accept"},
                                    {"history"},
                                    {"compare"},
                                    {"report", "--out", scratch.path("report")},
                                    {"plan", file},
                                    {"import", bad},
                                    {"run", "--resume", "latest"},
                                    {"run", bad},
                                    {"run", file, "--server", "127.0.0.1:1"},
                                    {"run", file, "-d", "no_such_device"},
                                    {"fleet", "--show", "latest"},
                                    {"fleet", bad},
                                    {"perftest", "ib_write_bw", "-d", "no_such_device"}};
  for (const Words& words : commands) {
    const CommandResult result = rdmabench(words);
    EXPECT_FALSE(std::filesystem::exists(database)) << words[0] << ": " << result.err;
  }
  write_file(database, "");
  for (const Words& words : commands) {
    const CommandResult result = rdmabench(words);
    EXPECT_EQ(std::filesystem::file_size(database), 0U) << words[0] << ": " << result.err;
  }
  EXPECT_EQ(rdmabench({"runs"}).out, "No runs yet.\n");
}

TEST_F(SharedDatabase, ADatabaseThatCannotBeCreatedIsRefusedBeforeWaitingForTheServer) {
  database = scratch.path("no/such/folder.db");
  const CommandResult run = execute(sweep("never") + Words{"--server", "127.0.0.1:1", "--wait"});
  EXPECT_EQ(run.status, 3);
  EXPECT_THAT(run.err, HasSubstr("must be writable"));
}

}  // namespace
}  // namespace rdmabench::test
