// `export --format prometheus`. tests/monitoring gives its output to Prometheus's own tools.
#include <set>

#include "base/text.hpp"
#include "cli/nights.hpp"
#include "model/place.hpp"
#include "store/store.hpp"
#include "support/sample_run.hpp"

namespace rdmabench::test {
namespace {

class Prometheus : public NightsTest {
 protected:
  using Samples = std::map<std::string, double>;

  /// Each series, without the prefix of its name, with its value. None may be there twice.
  [[nodiscard]] Samples exported(const Words& arguments = {}) const {
    const CommandResult end = rdmabench(Words{"export", "--format", "prometheus"} + arguments);
    EXPECT_EQ(end.status, 0) << end.err;
    Samples samples;
    for (const std::string& line : split(end.out, '\n')) {
      if (line.empty() || line.starts_with('#')) continue;
      // A timestamp after the value would make this fail.
      EXPECT_THAT(line, testing::MatchesRegex(R"(rdmabench_[a-z0-9_]+\{.*\} [-+.e0-9]+)"));
      const std::size_t name = line.find('_') + 1;
      const std::size_t space = line.rfind(' ');
      EXPECT_TRUE(
          samples.emplace(line.substr(name, space - name), std::stod(line.substr(space))).second)
          << line;
    }
    return samples;
  }

  /// How many series that contain all these pieces of text are not 0.
  static int raised(const Samples& samples, const Words& pieces) {
    return static_cast<int>(std::ranges::count_if(samples, [&](const auto& sample) {
      return sample.second != 0 && std::ranges::all_of(pieces, [&](const std::string& piece) {
               return sample.first.find(piece) != std::string::npos;
             });
    }));
  }

  static std::set<std::string> series_of(const Samples& samples) {
    std::set<std::string> series;
    for (const auto& sample : samples) series.insert(sample.first);
    return series;
  }

  void import_rows(const Words& members) {
    std::string text;
    for (const std::string& row : members)
      text +=
          R"({"run": "r", "started": "2026-01-05T02:00:00Z", "testbed": "t", "op": "write", "memory": "host", )" +
          row + "}\n";
    const CommandResult end = rdmabench({"import", scratch.write("rows.jsonl", text)});
    ASSERT_EQ(end.status, 0) << end.err;
  }
};

TEST_F(Prometheus, FiguresAreInBaseUnits) {
  import_rows(
      {R"("kind": "bw", "size": 65536, "mtu": 4096, "bw_avg_gbps": 390, "msg_rate_mpps": 0.75, "client_cpu_user_pct": 50,)"
       R"("client": {"link_rate": "400 Gb/s", "fabric": "InfiniBand"})",
       R"("kind": "lat", "size": 8, "lat_avg_us": 1.5, "lat_p99_us": 4)"});
  const Samples samples = exported();
  const std::string bandwidth =
      R"({testbed="t",op="write",kind="bw",size="65536",qps="1",mtu="4096",client_memory="host",server_memory="host",cq_mod="1"})";
  EXPECT_THAT(samples,
              testing::Contains(testing::Pair("bandwidth_bytes_per_second" + bandwidth, 48.75e9)));
  EXPECT_EQ(samples.at("message_rate_per_second" + bandwidth), 750'000);
  EXPECT_EQ(samples.at("client_cpu_user_ratio" + bandwidth), 0.5);
  EXPECT_NEAR(samples.at("ceiling_ratio" + bandwidth), 0.9814, 0.0001);
  EXPECT_EQ(samples.lower_bound("latency_seconds{")->second, 1.5e-6);
  EXPECT_EQ(samples.lower_bound("latency_p99_seconds{")->second, 4e-6);
  EXPECT_EQ(samples.at(R"(run_start_timestamp_seconds{testbed="t"})"), 1'767'578'400);
  EXPECT_EQ(samples.at(R"(cells{testbed="t",status="ok"})"), 2);
}

TEST_F(Prometheus, VerdictsAreThoseOfCheckAndSeriesKeepTheirLabels) {
  import_nights(0, 19);
  import_nights(0, 9, gpu_drop_at_night_20, "b");
  const Samples good = exported();
  EXPECT_EQ(good.at(R"(check_passed{testbed="a"})"), 1);
  EXPECT_EQ(raised(good, {"figure_fails"}), 0);
  EXPECT_EQ(raised(good, {"verdict{", R"(testbed="a")", R"(verdict="ok")"}), 8);

  import_nights(20, 21);
  ASSERT_EQ(check_summary(), "1: 2 regression");
  const Samples bad = exported();
  EXPECT_EQ(series_of(bad), series_of(good));
  EXPECT_EQ(bad.at(R"(check_passed{testbed="a"})"), 0);
  EXPECT_EQ(bad.at(R"(check_passed{testbed="b"})"), 1);
  EXPECT_EQ(bad.at(R"(findings{testbed="a",verdict="regression"})"), 2);
  EXPECT_EQ(raised(bad, {"figure_fails"}), 2);
  EXPECT_EQ(raised(bad, {"verdict{", R"(size="65536")", "dmabuf", R"(verdict="regression")"}), 2);
  const Samples dropped = exported({"--where", "memory=dmabuf", "--where", "size=64K"});
  EXPECT_EQ(raised(dropped, {"bandwidth_bytes"}), 4);
  EXPECT_NEAR(dropped.lower_bound("baseline_change_ratio{")->second, -0.1, 0.01);
}

TEST_F(Prometheus, OfSeveralNamedRunsEachTestbedsNewestIsTaken) {
  import_nights(0, 3);
  import_nights(0, 1, gpu_drop_at_night_20, "b");
  const Samples samples = exported({"a2", "a0", "b0", "a1"});
  EXPECT_EQ(samples.at(R"(run_id{testbed="a"})"), 3);
  EXPECT_EQ(samples.at(R"(run_id{testbed="b"})"), 5);
  EXPECT_THAT(rdmabench({"export", "--format", "prometheus", "a2", "a0"}).err,
              HasSubstr("Run a0 is left out"));
}

TEST_F(Prometheus, CellsThatDifferOnlyInUnknownAxesAreTwoSeries) {
  import_rows({R"("kind": "bw", "size": 64, "bw_avg_gbps": 8)",
               R"("kind": "bw", "size": 64, "bw_avg_gbps": 4, "on demand": true)"});
  const Samples samples = exported();
  EXPECT_EQ(raised(samples, {"bandwidth_bytes"}), 2);
  EXPECT_EQ(raised(samples, {"bandwidth_bytes", R"(unknown_axes="on demand=true")"}), 1);
}

TEST_F(Prometheus, TheNicsOfOneRunHaveALabelOfTheirOwn) {
  auto run = measured_as(R"({"matrix": {"size": 64}})", [](const Cell&) { return 100.0; });
  run.uid = run.started = "2026-01-05T02:00:00Z";
  run.cells.resize(2, CellResult(run.cells[0]));
  run.cells[0].cell = with_labels(run.cells[0].cell, {{"client_nic", "mlx5_0"}});
  run.cells[1].cell = with_labels(run.cells[1].cell, {{"client_nic", "mlx5_4"}});
  Store(database, Store::Access::kWrite).add(run);
  const Samples samples = exported();
  EXPECT_EQ(raised(samples, {"bandwidth_bytes", R"(,client_nic="mlx5_0"})"}), 1);
  EXPECT_EQ(raised(samples, {"bandwidth_bytes", R"(,client_nic="mlx5_4"})"}), 1);
}

TEST_F(Prometheus, AFigureWithSeveralFindingsHasItsWorstVerdict) {
  auto run = measured_as(
      R"({"matrix": {"size": 64}, "expect": [{"metric": "bandwidth", "min": 1}, {"metric": "bandwidth", "min": 200}, {"metric": "bandwidth", "max": 400}]})",
      [](const Cell&) { return 100.0; });
  run.uid = run.started = "2026-01-05T02:00:00Z";
  Store(database, Store::Access::kWrite).add(run);
  const Samples samples = exported();
  EXPECT_EQ(raised(samples, {"verdict{"}), 1);
  EXPECT_EQ(raised(samples, {"verdict{", R"(verdict="regression")"}), 1);
  EXPECT_EQ(raised(samples, {"figure_fails"}), 1);
}

TEST_F(Prometheus, ARunWithoutAnyFigureHasNotPassed) {
  import_rows({R"("kind": "bw", "size": 64, "status": "skipped", "reason": "no GPU")"});
  EXPECT_EQ(exported().at(R"(check_passed{testbed="t"})"), 0);
}

TEST_F(Prometheus, UsersTextIsEscapedAndAStandInIsMarked) {
  auto run = sample_run();
  run.testbed = "a\"} 1\nb\\";
  run.server = {{"device_kind", "Soft-RoCE"}};
  Store(database, Store::Access::kWrite).add(run);
  for (const std::string& series : series_of(exported()))
    EXPECT_THAT(series, HasSubstr(R"({testbed="a\"} 1\nb\\",stand_in="Soft-RoCE")"));
  EXPECT_EQ(raised(exported(), {"bandwidth_bytes"}), 4);
}

TEST_F(Prometheus, ADatabaseWithoutRunsGivesNoSeries) {
  { const Store empty(database, Store::Access::kWrite); }
  EXPECT_THAT(exported(), testing::IsEmpty());
}

}  // namespace
}  // namespace rdmabench::test
