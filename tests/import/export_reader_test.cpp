#include "import/export_reader.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "report/exports.hpp"
#include "store/migrate.hpp"
#include "store/rows.hpp"
#include "store/staged_runs.hpp"
#include "support/program.hpp"
#include "support/sample_run.hpp"

namespace rdmabench::test {
namespace {

/// The runs that `import` would store, without their ids. The text is read a byte at a time.
std::vector<Run> imported(const std::string& text, const ImportOptions& options = {}) {
  StagedRuns staged;
  ExportReader reader(options, "in.jsonl", [&](ExportedRow&& row) {
    staged.add(row.run, std::move(row.result), row.place);
  });
  for (const char byte : text) reader.feed({&byte, 1});
  reader.finish();
  Database database = Database::temporary();
  migrate(database);
  std::vector<Run> runs;
  for (const MergedRun& merged : staged.merge_into(database)) {
    Run& run = runs.emplace_back(read_run(database, merged.id));
    run.cells = read_cells(database, std::exchange(run.id, 0));
  }
  return runs;
}

std::string row_with(const std::string& fields) {
  return R"({"run": "n1", "started": "2026-01-05T02:00:00Z", "op": "write", "kind": "bw", "size": 125, )" +
         fields + "}\n";
}

TEST(ExportRows, AnExportReadsBackWhole) {
  auto run = sample_run();
  EXPECT_TRUE(imported(joined(export_rows(run), "\n")) == std::vector{run});
  EXPECT_TRUE(imported("\xEF\xBB\xBF" + joined(export_rows(run), "\r\n\r\n")) == std::vector{run});
  run.label.clear();
  EXPECT_TRUE(imported(joined(export_rows(run), "\n")) == std::vector{run}) << "an id is no label";
}

TEST(ExportRows, RowsMayBePrettyPrintedOrInAList) {
  const std::vector runs{sample_run()};
  const std::string list = "[" + joined(export_rows(runs[0]), ",") + "]";
  std::string pretty;
  for (const Json& row : Json::parse(list)) pretty += json_text(row, 2) + "\n";
  for (const std::string& text : {pretty, list, R"({"cells": )" + list + "}"})
    EXPECT_TRUE(imported(text) == runs);
}

TEST(ExportRows, AnyEncodingMayBeCutAnywhere) {
  const std::string ascii = row_with(R"("bw_avg_gbps": 1, "testbed": "@")");
  const auto testbed_in = [&](std::string_view mark, std::string_view name, const auto& widen) {
    std::string bytes(mark);
    for (const char c : ascii) bytes += c == '@' ? std::string(name) : widen(c);
    return imported(bytes).at(0).testbed;
  };
  const auto narrow = [](char c) { return std::string(1, c); };
  const auto little = [](char c) { return std::string{c, '\0'}; };
  const auto big = [](char c) { return std::string{'\0', c}; };
  const std::string name = "\u03BC\U0001F50C\uFEFF";
  EXPECT_EQ(testbed_in("", name, narrow), name);
  EXPECT_EQ(testbed_in("", "\xE9t\xE9", narrow), "\u00E9t\u00E9");
  for (const bool mark : {false, true}) {
    EXPECT_EQ(testbed_in(mark ? "\xFF\xFE" : "", "\xBC\x03\x3D\xD8\x0C\xDD\xFF\xFE", little), name);
    EXPECT_EQ(testbed_in(mark ? "\xFE\xFF" : "", "\x03\xBC\xD8\x3D\xDD\x0C\xFE\xFF", big), name);
  }
}

TEST(ExportRows, CommentsAndEmptyListsHoldNoRows) {
  const std::string row = row_with(R"("bw_avg_gbps": 1, "cells": [{"a": "}\"]"}])");
  const auto runs = imported("# {\r// [\n[]\n{\"cells\": [\n]}\n" + row + "# the end");
  EXPECT_EQ(runs.at(0).cells.at(0).extra, (Facts{{"cells", R"([{"a":"}\"]"}])"}}));
}

TEST(ExportRows, AListThatIsCutShortIsRefusedAndABadRowInItIsNamed) {
  const std::string row = row_with(R"("bw_avg_gbps": 1)");
  for (const std::string& text :
       {"[\n" + row, "{\"cells\":[\n" + row, "{\"cells\":[\n" + row + "]"})
    EXPECT_THAT(error_of([&] { imported(text); }), HasSubstr("is it cut short"));
  EXPECT_THAT(error_of([&] { imported("{\"cells\":[\n" + row + ",{}]}"); }),
              HasSubstr(R"(in.jsonl:3 (row 2): "run" is missing)"));
}

TEST(ExportRows, ARowThatIsCutShortIsRefusedBeforeTheRestOfTheFileIsRead) {
  const std::string row = row_with(R"("bw_avg_gbps": 1, "samples": [1], "tags": {"a": "b"})");
  for (std::size_t length = 1; length + 1 < row.size(); ++length) {
    const ImportOptions options;
    ExportReader reader(options, "in.jsonl", [](ExportedRow&& /*row*/) {});
    EXPECT_THAT(
        error_of([&] { reader.feed(fmt::format("{0}\n{1}{1}", row.substr(0, length), row)); }),
        HasSubstr("in.jsonl:1: not a whole JSON object"));
  }
}

TEST(ExportRows, RowsOfRunsMayBeInterleavedAndEachMayAddToItsRun) {
  auto first = sample_run();
  auto second = sample_run();
  second.uid = "other@" + second.started;
  const std::vector<std::string> of_first = export_rows(first);
  first.tags["late"] = "yes";
  const std::vector<std::string> of_second = export_rows(second);
  std::string text;
  for (std::size_t i = 0; i < of_first.size(); ++i) text += of_first[i] + of_second[i];
  give_figures(first.cells[6], {5});  // this cell was pending
  first.cells[6].samples[0].figures[Metric::kMessageRate] = 1;
  summarise(first.cells[6]);
  EXPECT_TRUE(imported(text + export_rows(first)[6] + of_first[6]) == (std::vector{first, second}));
}

TEST(ExportRows, AMinimalRowGetsDefaultsAndUnknownMemory) {
  const auto run = imported(row_with(R"("msg_rate_mpps": 3, "qps": null, "mtu": 4096)")).at(0);
  const Json row = Json::parse(export_rows(run).at(0));
  const Json expected = Json::parse(
      R"({"run": "n1", "source": "imported", "status": "ok", "verified": null, "qps": null,
      "mtu": 4096, "tos": null, "tx_depth": 128, "client_memory": "unknown", "bw_avg_gbps": 3.0, "samples": [3.0]})");
  for (const auto& field : expected.items())
    EXPECT_EQ(row[field.key()], field.value()) << field.key();
}

TEST(ExportRows, SamplesGiveTheMeanAndOptionsFillTheGaps) {
  ImportOptions options;
  options.label = "mine";
  options.testbed = "bed";
  options.axes = cell_with(R"("qps": 4, "memory": "dmabuf")");
  const auto run =
      imported(row_with(R"("samples": [1, 2, 6], "client_memory": "host")"), options).at(0);
  EXPECT_EQ(run.label + run.testbed, "minebed");
  EXPECT_EQ(run.cells[0].figures[Metric::kBandwidth], 3);
  EXPECT_EQ(run.cells[0].cell.qps(), 4U);
  EXPECT_EQ(memory_label(run.cells[0].cell), "host:dmabuf");
}

TEST(ExportRows, RowsGroupByRunAndTimeAndARepeatedRowCountsOnce) {
  const std::string row = row_with(R"("bw_avg_gbps": 1)");
  std::string next_night = row;
  next_night.replace(next_night.find("01-05"), 5, "01-06");
  const auto runs = imported(row + next_night + row + row_with(R"("bw_avg_gbps": 1, "qps": 2)"));
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_EQ(runs[0].cells.size(), 2U);
}

TEST(ExportRows, ABadRowIsNamedByFileLineAndField) {
  const std::string good = row_with(R"("bw_avg_gbps": 1)");
  const std::vector<std::pair<std::string, std::string>> cases{
      {good.substr(0, 50), "not a whole JSON object"},
      {R"({"run": "a", "op": "write"})", "\"started\" is missing"},
      {row_with(R"("qps": 2)"), "the row has no figure"},
      {row_with(R"("bw_avg_gbps": -4)"), "bw_avg_gbps: -4 is not a possible figure"},
      {row_with(R"("bw_avg_gbps": "fast")"), "bw_avg_gbps: \"fast\" is not a number"},
      {row_with(R"("lat_avg_us": 4)"), "a row of kind bw needs"},
      {row_with(R"("samples": 4)"), "samples: type must be array"},
      {row_with(R"("status": "faild")"),
       R"(status: "faild" is not a status; did you mean "failed"?)"},
      {row_with(R"("bw_avg_gbps": 2)"),
       "write bw 125 B memory=unknown has another result in the same run at in.jsonl:1"}};
  for (const auto& one : cases) {
    EXPECT_THAT(error_of([&] { imported(good + one.first); }),
                HasSubstr("in.jsonl:2: " + one.second));
  }
  EXPECT_THAT(error_of([] { imported("\n"); }), HasSubstr("no rows"));
}

}  // namespace
}  // namespace rdmabench::test
