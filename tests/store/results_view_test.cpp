// The columns that the view `results` and the CSV give beside the figures.
#include <fmt/format.h>

#include "store/recorder.hpp"
#include "store/store.hpp"
#include "support/cells.hpp"
#include "support/program.hpp"

namespace rdmabench::test {
namespace {

class ResultsView : public ProgramTest {
 protected:
  /// Imports a cell of a run on 400 Gb/s InfiniBand, whose client's GPU has a Gen4 x16 link.
  void import_cell(const std::string& members) {
    const std::string row = fmt::format(
        R"({{"run": "r", "started": "2026-01-05", "op": "write", "mtu": 4096, {}, "tags": {{"commit": "a,\"b\""}},)"
        R"("client": {{"firmware": "28.39", "driver": "mlx5_core 24.10", "link_rate": "400 Gb/s", )"
        R"("fabric": "InfiniBand", "gpu_pcie": "Gen4 x16"}}, "server": {{"firmware": "28.41", "driver": "mlx5_core 6.8"}}}})",
        members);
    const CommandResult end = rdmabench({"import", scratch.write("row.jsonl", row)});
    ASSERT_EQ(end.status, 0) << end.err;
  }
  void import_bandwidth(const std::string& memory, int size, double gbps) {
    import_cell(fmt::format(R"("kind": "bw", "memory": "{}", "size": {}, "bw_avg_gbps": {})",
                            memory, size, gbps));
  }

  static std::string columns_from(const std::string& table) {
    return "SELECT client_firmware, server_firmware, client_driver, server_driver, tags, "
           "round(nullif(ceiling_pct, ''), 9) FROM " +
           table;
  }
  /// Those columns of the CSV, as the sqlite3 shell reads it.
  std::string in_csv(const Words& options = {}) {
    const std::string file =
        scratch.write("out.csv", rdmabench(Words{"export", "--format", "csv"} + options).out);
    return execute({"sqlite3", "-init", "/dev/null", "-batch",
                    ":memory:", ".import --csv " + file + " csv", columns_from("csv")})
        .out;
  }
  std::string in_view() { return sql(columns_from("results ORDER BY started, cell_id")) + "\n"; }
  std::string shares() {
    return sql(
        "SELECT group_concat(coalesce(round(ceiling_pct, 2), 'none'), ' ') FROM (SELECT "
        "ceiling_pct FROM results ORDER BY cell_id)");
  }
};

TEST_F(ResultsView, AndTheCsvGiveFirmwareDriverTagsAndShareOfCeiling) {
  import_bandwidth("host", 65536, 390);
  import_bandwidth("dmabuf", 65536, 180);
  import_cell(R"("kind": "lat", "size": 8, "lat_avg_us": 2)");
  import_cell(R"("kind": "bw", "size": 8, "status": "failed", "reason": "it broke")");
  // The wire carries 65,536 of each 65,968 bytes, and PCIe 256 of each 286 at 252.06 Gb/s.
  EXPECT_EQ(shares(), "98.14 79.78 none none");
  EXPECT_THAT(in_view(),
              testing::StartsWith(
                  R"(28.39|28.41|mlx5_core 24.10|mlx5_core 6.8|{"commit":"a,\"b\""}|98.14)"));
  EXPECT_EQ(in_csv(), in_view());

  const std::string added =
      "requested_connect,client_firmware,server_firmware,client_driver,server_driver,tags,ceiling_"
      "pct";
  EXPECT_THAT(rdmabench({"export", "--format", "csv"}).out, HasSubstr(added));
  EXPECT_THAT(sql("SELECT group_concat(name) FROM pragma_table_info('results')"), HasSubstr(added));
}

TEST_F(ResultsView, ALinkThatOneCellDisprovesGivesNoCellACeiling) {
  import_bandwidth("host", 4096, 300);
  EXPECT_EQ(shares(), "75.77");
  import_bandwidth("host", 65536, 780);
  EXPECT_EQ(shares(), "none none");
  EXPECT_EQ(in_csv(), in_view());
  // That holds even where --where leaves that cell out.
  EXPECT_THAT(in_csv({"--where", "size=4K"}), testing::EndsWith("}|\n"));
  EXPECT_THAT(rdmabench({"show", "--where", "size=4K"}).out,
              AllOf(HasSubstr("ceiling is left out"), Not(HasSubstr("% wire"))));
}

TEST_F(ResultsView, AndTheCsvTakeALargeRunAsAWhole) {
  auto run =
      measured_as(R"({"matrix": {"size": {"from": 4001, "to": 4250, "step": 1}, "mtu": 4096}})",
                  [](const Cell& cell) { return cell.size() == 4250 ? 440.0 : 300.0; });
  run.uid = run.started = "2026-01-05T02:00:00Z";
  // The last cell disproves the wire, which leaves PCIe's 451.24 Gb/s.
  run.client = {{"link_rate", "400 Gb/s"}, {"nic_pcie", "Gen5 x16"}};
  Store(database, Store::Access::kWrite).add(run);
  EXPECT_EQ(sql("SELECT count(*) FROM results WHERE round(ceiling_pct, 1) = 66.5"), "249");
  EXPECT_EQ(in_csv(), in_view());
}

TEST_F(ResultsView, IsFilledForASweepThatStopsHalfWay) {
  auto run = plan_from_json(R"({"matrix": {"size": ["64K", "4K"]}})");
  run.uid = run.started = "2026-01-05T02:00:00Z";
  run.client = {{"link_rate", "400 Gb/s"}, {"fabric", "InfiniBand"}};
  {
    Recorder recorder(database, [](const std::string& line) { ADD_FAILURE() << line; });
    recorder.add({&run, 1});
    run.cells[0].effective.mtu = 4096;
    give_figures(run.cells[0], {390});
    recorder.update_cell(run, 0, run.cells[0], true);
  }
  EXPECT_EQ(shares(), "98.14 none");
  EXPECT_EQ(in_csv(), in_view());
}

TEST_F(ResultsView, IsFilledForRunsOfVersionOneByAnyCommand) {
  ASSERT_EQ(sql(".read '" + source_file("tests/store/version-1.sql") + "'"), "");
  ASSERT_EQ(
      sql(R"(UPDATE runs SET client = '{"driver":"mlx5_core 5.8","link_rate":"800 Gb/s"}' WHERE id = 2;)"
          "UPDATE runs SET options = 'damaged' WHERE id = 1"),
      "");
  ASSERT_EQ(rdmabench({"show", "2"}).status, 0);
  EXPECT_EQ(sql("SELECT client_driver, server_firmware FROM results WHERE ceiling_pct > 0"),
            "mlx5_core 5.8|1.0");
  ASSERT_EQ(sql("UPDATE runs SET options = '{}' WHERE id = 1"), "");
  EXPECT_EQ(in_csv(), in_view());
}

}  // namespace
}  // namespace rdmabench::test
