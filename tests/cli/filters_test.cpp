// The filters of `runs`, and --where of `show` and `export`.
#include "cli/nights.hpp"

namespace rdmabench::test {
namespace {

class Filters : public NightsTest {
 protected:
  [[nodiscard]] std::string runs_with(const Words& filters) const {
    const Json listed = Json::parse(rdmabench(Words{"runs", "--format", "json"} + filters).out);
    std::string names;
    for (const Json& run : listed["runs"])
      names += (names.empty() ? "" : " ") + run["run"].get<std::string>();
    return names;
  }

  static std::string tagged(int night, bool /*gpu*/, int /*size*/) {
    return gbps(100) +
           fmt::format(R"(, "tags": {{"odd": "{}", "it's.a \"key\"": "x'--"}})", night % 2);
  }
};

TEST_F(Filters, RunsAreListedByTestbedTagAndDate) {
  import_nights(0, 3, tagged, "a");  // from 1 to 4 January
  import_nights(1, 2, gpu_drop_at_night_20, "b");
  EXPECT_EQ(runs_with({"--testbed", "b"}), "b1 b2");
  EXPECT_EQ(runs_with({"--tag", "odd=1"}), "a1 a3");
  EXPECT_EQ(runs_with({"--tag", "odd=0", "--tag", R"(it's.a "key"=x'--)"}), "a0 a2");
  EXPECT_EQ(runs_with({"--since", "2026-01-03"}), "a2 b2 a3");
  EXPECT_EQ(runs_with({"--before", "2026-01-02"}), "a0");
  EXPECT_EQ(runs_with({"--before", "2026-01-02T00:00:01Z"}), "a0 a1 b1");
  EXPECT_EQ(runs_with({"--testbed", "a", "--since", "2026-01-02", "--before", "2026-01-04", "--tag",
                       "odd=0"}),
            "a2");
  EXPECT_THAT(rdmabench({"runs", "--testbed", "b"}).out,
              AllOf(HasSubstr("b2"), Not(HasSubstr("a2"))));
}

TEST_F(Filters, RunsSaysThatNoneMatches) {
  import_nights(0, 0, tagged, "rack1");
  const CommandResult text = rdmabench({"runs", "--tag", "odd=7"});
  EXPECT_EQ(text.status, 0);
  EXPECT_EQ(text.out, "No run matches these filters.\n");
  const CommandResult json = rdmabench({"runs", "--testbed", "rack2", "--format", "json"});
  EXPECT_EQ(json.out, "{\"runs\":[]}\n");
  EXPECT_THAT(json.err, AllOf(HasSubstr(R"(none is on "rack2")"), HasSubstr("rack1")));
  EXPECT_THAT(rdmabench({"runs", "--since", "2026-02-01", "--before", "2026-01-01"}).out,
              HasSubstr("--since is not earlier"));
  const CommandResult wrong = rdmabench({"runs", "--since", "yesterday"});
  EXPECT_EQ(wrong.status, 2);
  EXPECT_THAT(wrong.err, HasSubstr(R"(--since: "yesterday" is not a time)"));
}

TEST_F(Filters, ShowAndExportKeepTheCellsThatMatchEveryWhere) {
  import_nights(0, 1);
  import_nights(2, 2, [](int, bool gpu, int) { return gpu ? "" : gbps(100); });
  EXPECT_THAT(rdmabench({"show", "a1", "--where", "memory=dmabuf", "--where", "size=64K"}).out,
              AllOf(HasSubstr("2 cells: 2 ok"), Not(HasSubstr(" 4 KiB"))));
  const std::vector<Json> kept =
      cells_printed_by(command({"export", "--where", "memory=dmabuf", "--where", "qps=16"}));
  EXPECT_EQ(kept.size(), 4U);
  for (const Json& row : kept)
    EXPECT_TRUE(row["client_memory"] == "dmabuf" && row["qps"] == 16) << row;
}

TEST_F(Filters, AWhereThatMatchesNothingIsRefusedAndPrintsNothing) {
  import_nights(0, 2);
  for (const Words& line :
       {Words{"show"}, Words{"export"}, Words{"export", "--format", "csv"},
        Words{"export", "--format", "json"}, Words{"export", "--format", "prometheus"}}) {
    const CommandResult end = rdmabench(line + Words{"--where", "qps=3"});
    EXPECT_EQ(end.status, 2);
    EXPECT_EQ(end.out, "");
    EXPECT_THAT(end.err, HasSubstr("matches no cell; the cells have qps 1, 16"));
  }
  EXPECT_THAT(rdmabench({"export", "--where", "qps=3"}).err,
              HasSubstr("in run a2, and none matches in 2 other runs"));
  EXPECT_THAT(rdmabench({"export", "--where", "sise=4K"}).err, HasSubstr(R"(did you mean "size")"));
}

TEST_F(Filters, AFilteredExportImportsAndTheRestCanFollow) {
  environment = on_emulator();
  ASSERT_EQ(rdmabench({"run", scenario(R"("size": [64, 4096], "connect": "verbs")")}).status, 0);
  const std::string whole = scratch.write("whole.jsonl", rdmabench({"export"}).out);
  const std::string part =
      scratch.write("part.jsonl", rdmabench({"export", "--where", "size=4K"}).out);
  database = scratch.path("other.db");
  ASSERT_EQ(rdmabench({"import", part}).status, 0);
  EXPECT_EQ(sql("SELECT size, (SELECT count(*) FROM scenarios) FROM results"), "4096|1");
  ASSERT_EQ(rdmabench({"import", whole}).status, 0);
  EXPECT_EQ(sql("SELECT count(*), count(DISTINCT run_id) FROM results"), "2|1");
}

}  // namespace
}  // namespace rdmabench::test
