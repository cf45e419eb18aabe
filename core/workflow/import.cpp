#include "workflow/import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "import/importer.hpp"
#include "import/perftest/run_builder.hpp"
#include "system/file.hpp"
#include "workflow/import_logs.hpp"
#include "workflow/judge.hpp"

namespace rdmabench::workflow {
namespace {

/// Sorted by name, without hidden files and folders.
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

/// A file of another kind is an error if it was named, and is skipped if it was found in a folder.
void read_file_or_folder(Importer& importer, const std::string& path) {
  const auto read = [&](const std::string& file, bool named) {
    return importer.read(
        file, [&](const auto& take) { read_in_chunks(file, take); }, named);
  };
  if (std::error_code ignored; !std::filesystem::is_directory(path, ignored)) {
    if (const std::string why = read(path, true); !why.empty()) throw InputError(why);
    return;
  }
  const std::vector<std::string> files = files_under(path);
  std::vector<std::string> skipped;
  std::ranges::copy_if(files, std::back_inserter(skipped),
                       [&](const std::string& file) { return !read(file, false).empty(); });
  if (skipped.size() == files.size()) {
    throw InputError(
        fmt::format("{}: no file in this folder is a perftest log or an rdmabench export", path));
  }
  if (!skipped.empty()) {
    importer.logs().note(fmt::format("{}: passed over {} in which no test was found, such as {}",
                                     path, counted(skipped.size(), "file"), skipped[0]));
  }
}

}  // namespace

ImportResult import_files(const std::string& database, const std::vector<std::string>& paths,
                          const ImportOptions& options) {
  Importer importer(options);
  for (const std::string& path : paths) read_file_or_folder(importer, path);
  std::vector<Run> runs = importer.exports().take();
  PerftestLogs& logged = importer.logs();
  PerftestRunBuilder logs(logged, options);
  const bool has_logs = !logs.fingerprints().empty();
  if (runs.empty() && !has_logs) {
    const LoggedTest& test = logged.tests.at(0);
    throw InputError(fmt::format(
        "{}:{}: this is a server's log, which has no result; import the client's log with it",
        *test.file, test.line));
  }

  Store store(database, Store::Access::kWrite);
  ImportResult result;
  const std::vector<std::size_t> new_cells = store.merge(runs);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    runs[i].cells = std::vector<CellResult>();
    result.runs.push_back({runs[i], new_cells[i]});
  }
  for (ImportedRun& imported : has_logs ? store_logs(store, logs) : std::vector<ImportedRun>())
    runs.push_back(result.runs.emplace_back(std::move(imported)).run);
  update_gate_cache(store, runs);
  result.notes = logged.notes;
  if (logged.omitted_notes > 0) {
    result.notes.push_back(
        fmt::format("... and {} like these", counted(logged.omitted_notes, "more note")));
  }
  return result;
}

}  // namespace rdmabench::workflow
