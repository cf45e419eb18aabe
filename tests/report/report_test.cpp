#include <filesystem>

#include "analysis/compare.hpp"
#include "report/exports.hpp"
#include "report/html.hpp"
#include "report/page.hpp"
#include "report/plot.hpp"
#include "report/progress.hpp"
#include "report/terminal.hpp"
#include "report/verdicts.hpp"
#include "support/program.hpp"
#include "support/sample_run.hpp"
#include "system/file.hpp"

namespace rdmabench::test {
namespace {

using Reporting = ProgramTest;

TEST_F(Reporting, UsersTextStaysTextInThePageAndThePlots) {
  auto run = sample_run();
  run.server["device_kind"] =
      "'`touch " + scratch.path("ran") + "`'\n!touch " + scratch.path("ran") + "\n\"@x\\";
  const std::string directory = scratch.path("a 'b' `c`");
  EXPECT_THAT(write_report(std::array{RunReport{compare_memory(run, 10), {}, {}}}, directory),
              testing::IsEmpty());
  EXPECT_FALSE(std::filesystem::exists(scratch.path("ran")));
  const std::string page = read_file(directory + "/index.html");
  EXPECT_THAT(page,
              AllOf(Not(HasSubstr("=<script")), HasSubstr("&lt;script&gt;"), Not(HasSubstr("http")),
                    HasSubstr("-53.7%"), HasSubstr("data:image/png;base64,iVBOR")));
  EXPECT_THAT(read_file(directory + "/run0-1-bandwidth.png"), testing::StartsWith("\x89PNG"));
}

TEST(Page, ShowsWordsBetweenBackticksAsCodeOnlyInSentences) {
  EXPECT_EQ(paragraph("`a <b>` & `c`, but ` stays"),
            "<p><code>a &lt;b&gt;</code> &amp; <code>c</code>, but ` stays</p>\n");
  EXPECT_THAT(bullets(Words{"`a`"}), HasSubstr("<li><code>a</code></li>"));
  EXPECT_THAT(figure("plot", "", "`a`"), HasSubstr("<figcaption><code>a</code></figcaption>"));
  EXPECT_EQ(element("pre", "echo `id`"), "<pre>echo `id`</pre>\n");
}

TEST_F(Reporting, CsvHasTheScalarFieldsAndReadsBackInSqlite) {
  const std::string file =
      scratch.write("out.csv", csv_header() + csv_rows(sample_run(), RunCeilings(sample_run())));
  ASSERT_EQ(sql(".import --csv " + file + " t"), "");
  EXPECT_EQ(sql("SELECT count(*), sum(status = 'ok') FROM t"), "8|5");
  EXPECT_EQ(sql("SELECT reason FROM t WHERE status = 'failed'"), "'" + std::string(kAwkwardText));
  const Json row = Json::parse(export_rows(sample_run())[0]);
  for (const auto& field : row.items()) {
    if (field.value().is_primitive()) {
      EXPECT_THAT("," + csv_header(), HasSubstr("," + field.key()));
    }
  }
}

TEST(Charts, PutHostBesideGpuOverSize) {
  const auto run = sample_run();
  const std::vector<ChartGroup> groups = chart_groups(compare_memory(run, 10));
  ASSERT_EQ(groups.size(), 2U);
  EXPECT_EQ(groups[0].title, "write, 1 QP, mtu 1024");
  ASSERT_EQ(groups[0].charts.size(), 2U);
  const std::vector<Curve>& curves = groups[0].charts[0].curves;
  ASSERT_EQ(curves.size(), 2U);
  EXPECT_EQ(curves[0].name + " " + curves[1].name, "host dmabuf");
  const Point& point = curves[1].points.at(1);
  EXPECT_EQ(std::tuple(point.x, point.value, point.min, point.max),
            std::tuple(65536, 181, 180, 182));
}

TEST(Charts, PrintTheDscpBesideTheTos) {
  auto run = plan_from_json(R"({"matrix": {"tos": 106}})");
  for (CellResult& result : run.cells) give_figures(result, {2});
  EXPECT_THAT(chart_groups(compare_memory(run, 10)).at(0).title, HasSubstr("tos 106 (DSCP 26)"));
}

TEST(Charts, TakeTheirNamesAndUnitsFromTheMetrics) {
  auto run = plan_from_json(R"({"matrix": {"kind": ["bw", "lat"]}})");
  for (CellResult& result : run.cells) give_figures(result, {2});
  run.cells[0].figures[Metric::kMessageRate] = 1;
  Words seen;
  for (const ChartGroup& group : chart_groups(compare_memory(run, 10))) {
    for (const Chart& chart : group.charts) {
      if (chart.shape == Chart::Shape::kCategories) continue;
      seen.push_back(std::string(name_of(group.kind)) + " " + chart.name + " " + chart.y_label);
    }
  }
  EXPECT_EQ(seen, (Words{"bw run0-1-bandwidth Bandwidth (Gb/s)",
                         "bw run0-1-message-rate Message rate (Mpps)",
                         "lat run0-2-latency Mean latency (µs)"}));
}

TEST(Charts, AndTablesNameAnUnknownAxis) {
  auto run = plan_from_json(R"({"matrix": {}})");
  give_figures(run.cells[0], {2});
  EXPECT_THAT(run_text(run, false), Not(HasSubstr("other axes")));
  run.cells.push_back(run.cells[0]);
  run.cells.back().cell.unknown_axes["odp"] = "true";
  EXPECT_THAT(run_text(run, false), AllOf(HasSubstr("other axes"), HasSubstr("odp=true")));
  Words titles;
  for (const ChartGroup& group : chart_groups(compare_memory(run, 10)))
    titles.push_back(group.title);
  EXPECT_EQ(titles, (Words{"write, 1 QP", "write, 1 QP, odp=true"}));
}

TEST(Charts, HaveCeilingsAndHeatMaps) {
  auto run = plan_from_json(
      R"({"matrix": {"size": ["4K", "64K"], "qps": [1, 16], "mtu": 4096, "memory": ["host", "dmabuf"]}})");
  for (CellResult& result : run.cells)
    give_figures(result, {result.cell.uses_gpu() && result.cell.qps() == 16 ? 100.0 : 200});
  run.client = {{"link_rate", "400 Gb/s"}, {"gpu_pcie", "Gen4 x16"}};
  const Assessment all = compare_memory(run, 10);
  const std::vector<Curve> curves = chart_groups(all).at(0).charts.at(0).curves;
  ASSERT_EQ(curves.size(), 4U);
  EXPECT_NEAR(curves[2].points.at(1).value, 225.6, 0.05);
  EXPECT_NEAR(curves[3].points.at(1).value, 392.06, 0.005);
  const Chart map = heat_maps(all).at(0);
  EXPECT_EQ(map.curves.at(0).points.at(1).value, 1);
  EXPECT_EQ(map.curves.at(1).name, "16");
  EXPECT_EQ(map.curves.at(1).points.at(1).value, 0.5);
}

TEST_F(Reporting, UsersTextStaysTextInJUnitAndMarkdown) {
  auto run = sample_run();
  run.label += "\x01]]>\xEF\xBF\xBF|[a](b)";
  const std::array all{compare_memory(run, 10)};
  const std::string file = scratch.write("j.xml", assessments_junit(all));
  const auto path = [&](const std::string& expression) {
    return execute({"xmllint", "--xpath", expression, file}).out;
  };
  EXPECT_EQ(path("concat(//testsuite/@tests, ' ', //testsuite/@failures, ' ', "
                 "count(//testcase/failure[@type='gap']))"),
            "2 1 1\n");
  EXPECT_THAT(path("string(//testsuite/@name)"), HasSubstr("=<script>'); DROP TABLE"));
  EXPECT_THAT(assessments_markdown(all, false),
              AllOf(Not(testing::ContainsRegex("\n[^ \n][^\n]*<script")),
                    HasSubstr(R"(\|\[a\](b))"), HasSubstr("| -53.7% |")));
}

TEST_F(Reporting, GapsAndSkippedCellsPointToTheDoctorsFindings) {
  auto run = plan_from_json(R"({"matrix": {"memory": ["host", "dmabuf", "peermem"]}})");
  give_figures(run.cells[0], {390});
  give_figures(run.cells[1], {180});
  run.cells[2].fault = fault_with("server: ibv_reg_mr: Bad address", FaultCode::kRegistration);
  run.server = {{"check.pci.acs", "warn"},
                {"check.pci.acs.evidence", "a bridge redirects"},
                {"check.pci.acs.remedy", "setpci"},
                {"check.gpu.peermem", "fail"},
                {"check.gpu.peermem.evidence", "not loaded"}};
  const std::array reports{RunReport{compare_memory(run, 10), {}, {}}};
  write_report(reports, scratch.path("out"));
  const auto on_the_gap =
      HasSubstr("Doctor: server pci.acs (warn): a bridge redirects. Remedy: setpci");
  const auto on_the_skip = HasSubstr("Doctor: server gpu.peermem (fail): not loaded.");
  EXPECT_THAT(run_text(run, false), AllOf(on_the_skip, Not(on_the_gap)));
  EXPECT_THAT(assessments_text({&reports[0].comparison, 1}, false), AllOf(on_the_gap, on_the_skip));
  EXPECT_THAT(read_file(scratch.path("out/index.html")),
              AllOf(on_the_gap, on_the_skip, Not(HasSubstr("check.pci"))));
}

TEST(Terminal, ShowsNoControlCharactersAndSaysWhatIsUnfinished) {
  auto run = sample_run();
  run.label = "a\x1b[2Jb";
  const std::string text = run_text(run, true);
  EXPECT_THAT(text,
              AllOf(Not(HasSubstr("\x1b")), HasSubstr("precision not reached"),
                    HasSubstr("8 cells: 5 ok, 2 skipped, 1 failed; 1 left for `run --resume`")));
}

TEST(ProgressLines, EstimateFromThePaceSoFarAndTellFailuresAtOnce) {
  using namespace std::chrono_literals;
  for (const unsigned columns : {0U, 50U}) {
    auto run = plan_from_json(
        R"({"run": {"repetitions": 2, "warmup": 0, "duration": "1s"}, "matrix": {"size": [1, 2]}})");
    std::string shown;
    const Clock::time_point begin;
    Progress progress(
        run, columns, [&](std::string_view text) { shown += text; }, begin);
    EXPECT_THAT(shown, HasSubstr("0/4 repetitions, 4 s left"));
    give_figures(run.cells[0], {1});
    run.cells[0].pending = true;
    progress.update(0, run.cells[0], begin + 6s);
    EXPECT_THAT(shown, HasSubstr("25%  1/4 repetitions, 18 s left"));
    run.cells[1].status = Status::kFailed;
    progress.update(1, run.cells[1], begin + 6001ms);
    EXPECT_THAT(shown, HasSubstr("failed: write bw 2 B"));
    EXPECT_EQ(shown.find("\r\x1b[K[###") != std::string::npos, columns > 0);
    EXPECT_EQ(shown.find('\r') != std::string::npos, columns > 0);
  }
}

}  // namespace
}  // namespace rdmabench::test
