#include <filesystem>

#include "cli/nights.hpp"
#include "report/page.hpp"
#include "store/store.hpp"
#include "support/made_up_sweep.hpp"
#include "system/file.hpp"

namespace rdmabench::test {
namespace {

double figure_before_upgrade(const Cell& cell) {
  if (cell.latency()) return 2;
  return cell.qps() == 1 ? 110 : 390;
}

double figure_after_upgrade(const Cell& cell) {
  const bool read = cell.op() == Op::kRead;
  if (cell.qps() == 1 && !read && cell.size() == 4096) return 130;
  if (cell.qps() == 16 && read && cell.size() > 4096) return 336;
  return figure_before_upgrade(cell);
}

class Answers : public NightsTest {
 protected:
  void add(rdmabench::Run run, const std::string& label) {
    run.label = label;
    run.started = fmt::format("2026-01-{:02}T02:00:00Z", ++days_);
    run.uid = label + "@" + run.started;
    run.testbed = "a->b";
    Store(database, Store::Access::kWrite).add(run);
  }

  /// After the upgrade, large reads on 16 QPs are slower, small writes on 1 QP are faster, and the
  /// p99 of sends has tripled.
  void add_upgrade() {
    for (const bool after : {false, true}) {
      auto run = made_up_sweep(
          R"([{"op": ["write", "read"], "qps": [1, 16], "size": ["4K", "64K", "1M"], "memory": ["host", "dmabuf"]},
              {"kind": "lat", "op": ["write", "send"], "memory": ["host", "dmabuf"]}])",
          after ? figure_after_upgrade : figure_before_upgrade);
      for (CellResult& result : run.cells) {
        if (result.cell.latency())
          result.figures[Metric::kLatP99] = after && result.cell.op() == Op::kSend ? 8.1 : 2.7;
      }
      run.server["firmware"] = after ? "28.43" : "28.39";
      add(run, after ? "after" : "before");
    }
  }

  [[nodiscard]] Json json_of(const Words& arguments) const {
    return Json::parse(rdmabench(arguments + Words{"--format", "json"}).out);
  }

  /// Without plots, which take most of the time.
  [[nodiscard]] std::string page_of(const Words& arguments) const {
    const CommandResult end =
        execute(Words{"PATH=/nonexistent"} +
                command(Words{"report", "-o", scratch.path("out")} + arguments));
    EXPECT_EQ(end.status, 0) << end.err;
    return read_file(scratch.path("out/index.html"));
  }

  /// Returns how many findings the command sums up.
  std::size_t expect_on_page(const std::string& page, const Words& arguments) const {
    const Json found = json_of(arguments);
    const std::string sentence = found["sentence"];
    EXPECT_THAT(page, HasSubstr(sentence_html(sentence.substr(1))));
    for (const Json& summary : found["summaries"]) {
      EXPECT_THAT(page, HasSubstr(sentence_html(summary["text"].get<std::string>())));
      for (const Json& detail : summary["details"])
        EXPECT_THAT(page, HasSubstr(sentence_html(detail.get<std::string>())));
    }
    return found["summaries"].size();
  }

 private:
  int days_ = 0;
};

TEST_F(Answers, SummaryAndTheReportSayTheSame) {
  add(sweep_with({}), "sweep");
  const Json summary = json_of({"summary"});
  ASSERT_EQ(summary["effects"].size(), 6U);
  const Json& peermem = summary["effects"][4];
  EXPECT_EQ(json_text({peermem["axis"], peermem["kind"], peermem["value"], peermem["where"]}),
            R"(["memory","cost","peermem",{"size":[65536,1048576]}])");
  EXPECT_NEAR(peermem["change_pct"], -25.8, 0.3);
  EXPECT_EQ(summary["limits"][0]["limit"], "wire");

  const std::string text = rdmabench({"summary", "sweep"}).out;
  const std::string page = page_of({});
  for (const Json& effect : summary["effects"]) {
    EXPECT_THAT(text, HasSubstr(effect["text"].get<std::string>()));
    EXPECT_LT(page.find(effect["text"].get<std::string>()), page.find("class=\"verdict"));
  }
  EXPECT_EQ(expect_on_page(page, {"compare"}), 1U);
  EXPECT_THAT(rdmabench({"summary", "--format", "markdown"}).out,
              HasSubstr("\n- 1024 QPs lose 38%"));
  EXPECT_EQ(json_of({"summary", "--where", "tos=0,104"})["effects"].size(), 5U);

  const CommandResult by_mtu = rdmabench({"compare", "--by", "mtu"});
  EXPECT_EQ(by_mtu.status, 0);
  EXPECT_THAT(by_mtu.out, AllOf(HasSubstr("MTU 1024 costs 5."), Not(HasSubstr("TOS 160"))));
  EXPECT_EQ(json_of({"compare", "--by", "qps"})["effects"].size(), 2U);
}

TEST_F(Answers, ThePublishedH200SweepHasACapAndALossOfMessageRate) {
  ASSERT_EQ(rdmabench({"import", source_file("results/published/h200-gke.jsonl")}).status, 0);
  EXPECT_THAT(
      rdmabench({"summary"}).out,
      AllOf(HasSubstr("2 B messages reach 0.0489 Gb/s, over 99% less."),
            HasSubstr("dmabuf is held to 140 Gb/s: it loses 63% where host reaches 379 Gb/s."),
            HasSubstr("for messages of 2 B to 256 B: it loses 12%")));
}

TEST_F(Answers, ARunEndsWithItsSummary) {
  environment = on_emulator();
  const CommandResult run = rdmabench({"run", scenario(R"("qps": [1, 2])")});
  ASSERT_EQ(run.status, 0) << run.err;
  const std::string summary = rdmabench({"summary"}).out;
  EXPECT_THAT(summary, HasSubstr("The best bandwidth is"));
  EXPECT_THAT(run.out, testing::EndsWith(summary.substr(summary.find("\n\n"))));
}

TEST_F(Answers, ASummaryOfNothingIsNoSuccess) {
  add(plan_from_json(R"({"matrix": {}})"), "unmeasured");
  const CommandResult end = rdmabench({"summary"});
  EXPECT_EQ(end.status, 3);
  EXPECT_THAT(end.out, HasSubstr("No cell has a figure"));
}

TEST_F(Answers, ComparingTwoRunsJudgesTheTailAndListsWhatChanged) {
  add_upgrade();
  const Json found = json_of({"compare", "before", "after"});
  Words texts;
  for (const Json& summary : found["summaries"]) texts.push_back(summary["text"]);
  EXPECT_THAT(texts, testing::ElementsAre(
                         "both send cells: latency_p99 +200.0%",
                         testing::StartsWith("all 4 read cells of 64 KiB and up with qps=16"),
                         testing::StartsWith("both write cells of 4 KiB with qps=1")));
  EXPECT_EQ(json_text(found["environment_changes"]),
            R"([{"name":"server firmware","before":"28.39","after":"28.43"}])");
  for (const char* format : {"text", "markdown", "junit"}) {
    const CommandResult end = rdmabench({"compare", "before", "after", "--format", format});
    EXPECT_EQ(end.status, 1);
    EXPECT_THAT(end.out, HasSubstr("server firmware: 28.39 → 28.43")) << format;
  }
}

TEST_F(Answers, WhateverCompareFindsIsInTheReportOfTwoRuns) {
  add_upgrade();
  const std::string page = page_of({"before", "after"});
  const std::string opening = page.substr(0, page.find("</section>"));
  EXPECT_EQ(expect_on_page(opening, {"compare", "before", "after"}), 3U);
  EXPECT_THAT(opening, HasSubstr("server firmware: 28.39 → 28.43"));
  EXPECT_EQ(expect_on_page(page_of({"after", "before"}), {"compare", "after", "before"}), 3U);
}

TEST_F(Answers, WhateverCheckFindsIsInTheReport) {
  import_nights(0, 21);
  import_nights(22, 22, [](int night, bool gpu, int size) {
    if (size > 4096) return gpu_drop_at_night_20(night, gpu, size);
    return gpu ? R"("status": "failed", "reason": "timeout")"
               : std::string(R"("samples": [100, 10, 100, 10, 100])");
  });
  const std::string page = page_of({"--where", "memory=host"});
  EXPECT_EQ(expect_on_page(page, {"check"}), 3U);
  EXPECT_GT(expect_on_page(page, {"compare"}), 0U);
}

TEST_F(Answers, TheReportDrawsWhatIsAskedForIntoADefaultDirectory) {
  add(sweep_with({}), "sweep");
  const CommandResult end = execute(Words{"env", "--chdir", scratch.path("")} +
                                    command({"report", "--by", "dscp", "--where", "qps=2",
                                             "--where", "size=1M", "--where", "mtu=1024"}));
  EXPECT_EQ(end.out + end.err, "rdmabench-report/index.html\n");
  EXPECT_TRUE(std::filesystem::exists(scratch.path("rdmabench-report/bandwidth-by-tos.png")));
  EXPECT_THAT(read_file(scratch.path("rdmabench-report/index.html")),
              HasSubstr("Bandwidth by TOS and memory: write, 1 MiB, 2 QPs, MTU 1024"));

  const CommandResult unswept =
      rdmabench({"report", "-o", scratch.path("none"), "--by", "qps", "--where", "qps=2"});
  EXPECT_EQ(unswept.status, 2);
  EXPECT_THAT(unswept.err,
              HasSubstr("do not differ in qps; they differ in memory, mtu, size, tos"));
  EXPECT_EQ(rdmabench({"report", "-o", scratch.path("none"), "--where", "qps=3"}).status, 2);
}

}  // namespace
}  // namespace rdmabench::test
