#include "workflow/import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "import/importer.hpp"
#include "import/perftest/run_builder.hpp"
#include "model/future_date.hpp"
#include "report/tables.hpp"
#include "system/file.hpp"
#include "workflow/import_logs.hpp"
#include "workflow/judge.hpp"

namespace rdmabench::workflow {
namespace {

/// The gate takes up to 25 kB for each different cell. With more cells than this, an import
/// leaves it to the next `check` to fill the gate's cache.
constexpr std::int64_t kMostCellsForGateCache = 2000;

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

/// Names the first few runs that are dated in the future, and counts the rest.
class FutureRunWarnings {
 public:
  void check(const Run& run) {
    if (!is_future_dated(run.started) || ++count_ > kMostNamed) return;
    lines_.push_back(fmt::format(
        "Warning: {} is dated more than a day from now, so it does not count as `latest`. If the "
        "date is wrong, `rdmabench delete id:{}` removes the run.",
        run_heading(run), run.id));
  }

  void append_to(std::vector<std::string>& notes) const {
    notes.insert(notes.end(), lines_.begin(), lines_.end());
    if (count_ > kMostNamed)
      notes.push_back(
          fmt::format("... and {} like these", counted(count_ - kMostNamed, "more run")));
  }

 private:
  static constexpr std::size_t kMostNamed = 10;
  std::size_t count_ = 0;
  std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> import_files(const std::string& database,
                                      const std::vector<std::string>& paths,
                                      const ImportOptions& options,
                                      const std::function<void(const ImportedRun&)>& imported) {
  StagedRuns staged;
  std::set<std::string> fields_noted;
  Importer importer(options, [&](ExportedRow&& row) {
    for (const auto& [field, warning] : row.warnings) {
      if (fields_noted.insert(field).second)
        importer.logs().note(fmt::format("{}: {}", row.place, warning));
    }
    staged.add(row.run, std::move(row.result), row.place);
  });
  for (const std::string& path : paths) read_file_or_folder(importer, path);
  PerftestLogs& logged = importer.logs();
  PerftestRunBuilder logs(logged, options);
  const bool has_logs = !logs.fingerprints().empty();
  if (staged.empty() && !has_logs) {
    const LoggedTest& test = logged.tests.at(0);
    throw InputError(fmt::format(
        "{}:{}: this is a server's log, which has no result; import the client's log with it",
        *test.file, test.line));
  }

  Store store(database, Store::Access::kWrite);
  const RunNames names{options.label, options.testbed, options.tags};
  const std::vector<MergedRun> merged = store.merge(staged, names);
  std::vector<ImportedRun> from_logs;
  if (has_logs) from_logs = store_logs(store, logs);
  for (ImportedRun& logged_run : from_logs) {
    // It may be a run that was imported before, and has been given another label since.
    if (!names.label.empty() && logged_run.run.label != names.label) {
      store.rename(logged_run.run.id, {names.label, "", {}});
      logged_run.run.label = names.label;
    }
  }

  // The runs are read back one at a time: there may be too many to hold.
  FutureRunWarnings future_runs;
  std::map<std::string, std::int64_t> a_run_of_testbed;
  const auto report = [&](const ImportedRun& one) {
    imported(one);
    future_runs.check(one.run);
    a_run_of_testbed[one.run.testbed] = one.run.id;
  };
  for (const auto& [id, new_cells] : merged) report({store.load_metadata(id), new_cells});
  std::ranges::for_each(from_logs, report);
  if (store.count_configurations() <= kMostCellsForGateCache) {
    for (const auto& entry : a_run_of_testbed)
      update_gate_cache(store, std::array{store.load_metadata(entry.second)});
  }

  std::vector<std::string> notes = logged.notes;
  if (logged.omitted_notes > 0)
    notes.push_back(
        fmt::format("... and {} like these", counted(logged.omitted_notes, "more note")));
  future_runs.append_to(notes);
  return notes;
}

}  // namespace rdmabench::workflow
