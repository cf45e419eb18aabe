#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "base/text.hpp"
#include "cli/judging.hpp"
#include "import/importer.hpp"
#include "import/perftest/run_builder.hpp"
#include "report/tables.hpp"
#include "scenario/matrix.hpp"
#include "system/file.hpp"

namespace rdmabench {
namespace {

ImportOptions import_options(const Arguments& arguments) {
  ImportOptions options;
  options.label = name_option(arguments, "label");
  options.testbed = name_option(arguments, "testbed");
  options.tags = tags_option(arguments);
  options.skip_damaged = arguments.has("skip-damaged");
  std::vector<std::string> keys = matrix_keys();
  std::ranges::copy(ImportOptions::keys(), std::back_inserter(keys));
  Matrix axes;
  for (const std::string& argument : arguments.all("set")) {
    const JsonNode assignment = parse_assignment("--set", argument);
    const std::string_view value =
        trimmed(std::string_view(argument).substr(argument.find('=') + 1));
    try {
      if (options.set(assignment.children.at(0).key, value)) continue;
    } catch (const InputError& error) {
      assignment.fail(error.what());
    }
    assignment.reject_unknown_keys(keys);
    axes.override_with(Matrix(assignment));
    if (axes.size() != 1) assignment.fail("give one value");
  }
  axes.for_each([&](const Cell& cell) { options.axes = cell; });
  return options;
}

/// In the order of their names, and without hidden ones.
std::vector<std::string> files_under(const std::string& folder) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  try {
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file()) {
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError(fmt::format("cannot read all of {}: {}", folder, error.code().message()));
  }
  std::ranges::sort(files);
  return files;
}

void read_operand(Importer& importer, const std::string& path) {
  const auto read = [&](const std::string& file, bool named) {
    return importer.read(
        file, [&](const auto& take) { read_in_chunks(file, take); }, named);
  };
  if (std::error_code ignored; !std::filesystem::is_directory(path, ignored)) {
    if (const std::string why = read(path, true); !why.empty()) throw InputError(why);
    return;
  }
  const std::vector<std::string> files = files_under(path);
  std::vector<std::string> passed_over;
  std::ranges::copy_if(files, std::back_inserter(passed_over),
                       [&](const std::string& file) { return !read(file, false).empty(); });
  if (passed_over.size() == files.size())
    throw InputError(
        fmt::format("{}: no file in this folder is perftest's output or an export of ours", path));
  if (!passed_over.empty()) {
    importer.logs().note(fmt::format("{}: passed over {} in which no test was found, such as {}",
                                     path, counted(passed_over.size(), "file"), passed_over[0]));
  }
}

void print_imported(const Run& run, std::size_t cells, std::size_t failed) {
  print_result(fmt::format("{}: {}{}\n", run_heading(run),
                           cells == 0 ? "already here" : counted(cells, "cell") + " imported",
                           failed == 0 ? "" : fmt::format(", {} of them failed", failed)));
}

/// Tests that are here already stay in their run. New ones join it, unless they repeat its cells.
Run store_logs(Store& store, PerftestRunBuilder& logs) {
  const auto known = store.runs_by_fingerprint(logs.fingerprints());
  logs.skip_imported(known);
  Run run = logs.build(format_timestamp(std::chrono::system_clock::now()));
  if (!known.empty()) {
    const std::int64_t newest = std::ranges::max(known | std::views::values);
    std::vector<Cell> there = store.cells_of(newest);
    std::ranges::sort(there);
    if (std::ranges::none_of(run.cells, [&](const CellResult& result) {
          return std::ranges::binary_search(there, result.cell);
        })) {
      run.id = newest;
    }
  }
  store.add_perftest_run(
      run, logs.fingerprints_with_copies(),
      [&](std::size_t position, const SampleSink& sink) { logs.samples(position, sink); });
  print_imported(store.load_metadata(run.id), run.cells.size(), count_cells(run).failed);
  return run;
}

ExitStatus import_files(const Arguments& arguments) {
  if (arguments.operands().empty())
    throw InputError("name a file or a folder to import, or - for standard input");
  const ImportOptions options = import_options(arguments);
  Importer importer(options);
  for (const std::string& path : arguments.operands()) read_operand(importer, path);
  std::vector<Run> runs = importer.exports().take();
  PerftestLogs& book = importer.logs();
  PerftestRunBuilder logs(book, options);
  const bool logged = !logs.fingerprints().empty();
  if (runs.empty() && !logged) {
    const LoggedTest& test = book.tests.at(0);
    throw InputError(
        fmt::format("{}:{}: this is a server's log with no result; import the client's with it",
                    *test.file, test.line));
  }

  Store store(database_path(arguments), Store::Access::kWrite);
  const std::vector<std::size_t> brought = store.merge(runs);
  for (std::size_t i = 0; i < runs.size(); ++i) print_imported(runs[i], brought[i], 0);
  if (logged) runs.push_back(store_logs(store, logs));
  advance_gates(store, runs);
  for (const std::string& note : book.notes) print_note(note);
  if (book.omitted_notes > 0)
    print_note(fmt::format("... and {} like these", counted(book.omitted_notes, "more note")));
  return ExitStatus::kOk;
}

}  // namespace

Command import_command() {
  return {
      "import",
      "FILE...",
      "Read perftest's logs, or JSON Lines as written by export",
      {{"label", "TEXT", "Give the imported runs this label"},
       {"testbed", "TEXT", "Give them this testbed"},
       {"tag", "KEY=VALUE", "Give them this tag; may be repeated"},
       {"set", "KEY=VALUE",
        "What the files do not say: an axis, started, unit, link_rate, gpu_pcie; may be repeated"},
       {"skip-damaged", "", "Leave out rows of a log whose numbers cannot be right"}},
      import_files};
}

}  // namespace rdmabench
