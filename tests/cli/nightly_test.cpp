// check, accept, history, the report in a browser, and scripts/nightly.
#include <fcntl.h>
#include <sys/file.h>

#include <filesystem>

#include "cli/nights.hpp"
#include "support/sample_run.hpp"
#include "system/file.hpp"

namespace rdmabench::test {
namespace {

using Nightly = NightsTest;

TEST_F(Nightly, VerdictsFollowFromTheStoredRunsAlone) {
  import_nights(0, 22);
  EXPECT_EQ(check_summary({"a3"}), "0: 8 no_history");
  EXPECT_EQ(check_summary({"a19"}), "0:");
  EXPECT_EQ(check_summary({"a20"}), "0: 2 suspect");
  EXPECT_EQ(check_summary(), "1: 2 regression");
  const std::string at_once = rdmabench({"check"}).out;
  EXPECT_THAT(at_once, HasSubstr("regression: both dmabuf cells of 64 KiB: bandwidth -9."));
  EXPECT_EQ(sql("SELECT runs FROM gate_states; DELETE FROM gate_states"), "22");
  EXPECT_EQ(rdmabench({"check"}).out, at_once);

  // The verdicts are the same if the runs are imported out of order, with checks in between, and
  // the database also holds a testbed that is twice as fast.
  database = scratch.path("piecemeal.db");
  import_nights(21, 22);
  EXPECT_EQ(check_summary(), "0: 8 no_history");
  import_nights(
      0, 21, [](int, bool, int) { return gbps(200); }, "b");
  import_nights(0, 20);
  EXPECT_EQ(check_summary(), "1: 2 regression");
  ASSERT_EQ(sql("PRAGMA foreign_keys = ON; DELETE FROM runs WHERE label IN ('a20', 'a21')"), "");
  EXPECT_EQ(check_summary(), "0: 2 suspect");
}

TEST_F(Nightly, AcceptTakesASelectorAndANoteAndSurvivesExportAndImport) {
  import_nights(0, 21);
  const std::string before = scratch.write("before.jsonl", rdmabench({"export"}).out);
  EXPECT_THAT(rdmabench({"accept", "--where", "qps=16", "--note", "new firmware"}).out,
              HasSubstr("starts for 1 cell. The old baseline stays for 3 unchanged cells."));
  EXPECT_EQ(check_summary(), "1: 1 regression");
  EXPECT_EQ(rdmabench({"accept", "--where", "qps=3"}).status, 2);
  EXPECT_EQ(rdmabench({"accept", "--note", "all of it"}).status, 0);
  EXPECT_EQ(check_summary(), "0:");
  import_nights(22, 22);
  EXPECT_EQ(check_summary(), "0: 2 no_history");

  const std::string after = scratch.write("after.jsonl", rdmabench({"export"}).out);
  database = scratch.path("merged.db");
  for (const std::string& file : {before, after, before})
    ASSERT_EQ(rdmabench({"import", file}).status, 0);
  EXPECT_EQ(sql("SELECT count(*), count(accepted) FROM results"), "184|2");
  EXPECT_EQ(check_summary(), "0: 2 no_history");
}

TEST_F(Nightly, ASkippedCellFailsTheCheckAndOneLeftOutOfThePlanDoesNot) {
  import_nights(0, 9);
  import_nights(10, 10, [](int night, bool gpu, int size) {
    return gpu ? "" : gpu_drop_at_night_20(night, gpu, size);
  });
  EXPECT_EQ(check_summary(), "0:");
  import_nights(11, 12, [](int night, bool gpu, int size) {
    return gpu ? R"("status": "skipped", "reason": "no peermem")"
               : gpu_drop_at_night_20(night, gpu, size);
  });
  EXPECT_EQ(check_summary(), "1: 4 missing");
  EXPECT_THAT(rdmabench({"check"}).out,
              HasSubstr("missing: all 4 dmabuf cells: for each, it is skipped: no peermem"));
  import_nights(
      0, 0, [](int, bool, int) { return R"("status": "skipped")"; }, "b");
  EXPECT_EQ(check_summary({"b0"}), "3: 8 no_history");
}

TEST_F(Nightly, ASkippedCellWithoutAnMtuIsStillReportedMissing) {
  import_nights(0, 1, [](int night, bool gpu, int) {
    return night == 1 && gpu ? R"("mtu": null, "status": "skipped")" : R"("mtu": 4096, )" + gbps(9);
  });
  EXPECT_EQ(check_summary(), "1: 4 missing 4 no_history");
  EXPECT_THAT(rdmabench({"accept"}).out,
              HasSubstr("starts for 4 cells. The old baseline stays for 4 unchanged cells."));
  EXPECT_EQ(check_summary(), "0: 4 no_history");
  EXPECT_EQ(Json::parse(rdmabench({"compare", "a0", "--where", "memory=dmabuf", "--where", "qps=1",
                                   "--format", "json"})
                            .out)["summaries"]
                .size(),
            0U);
}

TEST_F(Nightly, ExpectationsAreAppliedFirst) {
  environment = on_emulator();
  const std::string file = scratch.write(
      "s.json", R"({"run": {"repetitions": 1, "warmup": 0, "duration": "5ms", "verify": false},
      "matrix": {"connect": "verbs", "size": [64, 128]},
      "expect": [{"metric": "bandwidth", "min": "1 Mb/s"}, {"where": {"size": 64}, "metric": "message_rate", "min": 1e6},
                 {"metric": "latency", "max": "1ns"}]})");
  ASSERT_EQ(rdmabench({"run", file}).status, 0);
  EXPECT_EQ(check_summary(), "1: 2 no_history 1 regression");
  EXPECT_THAT(
      rdmabench({"check"}).out,
      AllOf(HasSubstr("expected message_rate at least 1e+06 Mpps"), HasSubstr("emulated NIC")));

  import_nights(20, 20);
  const std::string ratio = scratch.write(
      "r.json",
      R"({"matrix": {}, "expect": {"metric": "bandwidth", "relative_to": {"memory": "host"}, "min_ratio": "95%"}})");
  EXPECT_EQ(check_summary({"a20", "--expect", ratio}), "1: 2 gap 8 no_history");
}

TEST_F(Nightly, HistoryGroupsChangePointsByRunWithWhatChangedThere) {
  import_nights(0, 34);
  const Json points = Json::parse(rdmabench({"history", "--format", "json"}).out)["change_points"];
  ASSERT_EQ(points.size(), 2U);
  EXPECT_EQ(points[0]["run"], "a20");
  EXPECT_EQ(points[0]["size"], 65536);
  EXPECT_EQ(points[0]["metric"], "bandwidth");
  EXPECT_NEAR(points[0]["change_pct"], -10, 0.5);
  EXPECT_THAT(rdmabench({"history"}).out, AllOf(HasSubstr("worse: both dmabuf cells of 64 KiB"),
                                                HasSubstr("server firmware: 1.0 → 1.1")));
  EXPECT_THAT(rdmabench({"history", "--last", "15"}).out, HasSubstr("No change point"));
  EXPECT_THAT(rdmabench({"history", "--testbed", "z"}).err, HasSubstr("no run is on"));
}

// These are enough cells for `history` to share them among threads.
TEST_F(Nightly, HistoryFindsTheDropInEachOfManyCells) {
  std::string text;
  for (int night = 1; night <= 28; ++night) {
    for (int size = 1; size <= 60; ++size) {
      text += fmt::format(
          R"({{"run": "n{0}", "started": "2026-01-{0:02}", "testbed": "a", "op": "write", "kind": "bw", "size": {1}, "memory": "host", "bw_avg_gbps": {2}}})"
          "\n",
          night, size, (night < 15 ? 100 : 50) + night % 3);
    }
  }
  ASSERT_EQ(rdmabench({"import", scratch.write("many.jsonl", text)}).status, 0);
  const Json points = Json::parse(rdmabench({"history", "--format", "json"}).out)["change_points"];
  EXPECT_EQ(points.size(), 60U) << points;
}

TEST_F(Nightly, TheReportWorksInABrowserWithoutOtherFiles) {
  import_nights(0, 33);
  import_nights(34, 34, [](int night, bool gpu, int size) {
    return gpu_drop_at_night_20(night, gpu, size) + R"(, "tags": {"t": )" +
           json_string(kAwkwardText) + "}";
  });
  ASSERT_EQ(rdmabench({"report", "--out", scratch.path("report")}).status, 0);
  const std::string probe = R"(<script>onload = () => {
    const table = [...document.querySelectorAll('table')].pop();
    const head = [...table.tHead.rows[0].cells].find(cell => cell.textContent === 'size');
    const shown = () => [...table.tBodies[0].rows].filter(row => row.offsetHeight > 0);
    head.click(); head.click();
    const largest = shown()[0].cells[head.cellIndex].textContent;
    const filter = [...document.querySelectorAll('input')].pop();
    filter.value = 'dmabuf qps=1'; filter.dispatchEvent(new Event('input'));
    // A plot that has drawn its data has some hundreds of coloured pixels.
    const drawn = [...document.images].filter(image => {
      const context = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext('2d');
      context.drawImage(image, 0, 0);
      const bytes = context.getImageData(0, 0, image.naturalWidth - 150, image.naturalHeight).data;
      return bytes.filter((red, i) => i % 4 === 0 && Math.abs(red - bytes[i + 2]) > 20).length > 300;
    });
    document.title = [document.querySelector('.verdict').textContent.slice(0, 31), largest, shown().length, drawn.length,
                      document.images.length, document.scripts.length, performance.getEntriesByType('resource').length].join('|');
  }</script>)";
  const std::string page =
      scratch.write("alone.html", read_file(scratch.path("report/index.html")) + probe);
  const CommandResult browser =
      execute({"HOME=" + scratch.path(""), "chromium", "--headless", "--no-sandbox",
               "--disable-gpu", "--disable-background-networking",
               "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom", "file://" + page});
  EXPECT_THAT(browser.out.substr(0, 400),
              HasSubstr("<title>The check failed: 2 regressions|64 KiB|2|10|10|2|0<"))
      << browser.err;
  for (const char* name :
       {"bandwidth-by-size.png", "bandwidth-by-memory.png", "message-rate-by-size.png",
        "bandwidth-trend-write-bw-64-kib-memory-dmabuf.png"})
    EXPECT_TRUE(std::filesystem::exists(scratch.path("report/") + name)) << name;
}

TEST_F(Nightly, TheScriptRunsChecksAndReportsUnderALock) {
  const std::string out = scratch.path("a 'b'");
  const auto nightly = [&](const Words& more) {
    return execute(on_emulator() +
                   Words{"RDMABENCH=" + program_file(), source_file("scripts/nightly"), "--out",
                         out, "--db=" + database} +
                   more);
  };
  const std::string run = R"("repetitions": 1, "warmup": 0, "duration": "5ms", "verify": false)";
  const std::string file = scenario(R"("connect": "verbs")", run);
  EXPECT_EQ(nightly({file}).status, 0);
  EXPECT_THAT(read_file(out + "/latest/check.md"), HasSubstr("Passed"));
  EXPECT_THAT(read_file(out + "/latest/check.xml"), HasSubstr("<testcase"));
  EXPECT_THAT(read_file(out + "/latest/index.html"), HasSubstr("emulated NIC"));
  EXPECT_EQ(nightly({file, "--max-memory", "1K"}).status, 1) << "the cell is now skipped";
  EXPECT_EQ(nightly({file, "--device", "absent"}).status, 3) << "nothing was stored";

  const FileDescriptor lock(open((database + ".lock").c_str(), O_RDONLY | O_CLOEXEC));
  ASSERT_EQ(flock(lock.get(), LOCK_EX), 0);
  EXPECT_THAT(nightly({file}).err, HasSubstr("another is using"));
  EXPECT_EQ(sql("SELECT count(*) FROM runs"), "2");
}

}  // namespace
}  // namespace rdmabench::test
