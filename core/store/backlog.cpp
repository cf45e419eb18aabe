#include "store/backlog.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "base/errors.hpp"
#include "system/file.hpp"

namespace rdmabench {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kBacklogSuffix = ".jsonl";

/// A database that is reached through a link has the same backlog.
std::string backlog_directory_of(const std::string& database) {
  std::error_code error;
  const fs::path target = fs::is_symlink(database, error) ? fs::canonical(database, error) : "";
  return (target.empty() ? database : target.string()) + "-backlog";
}

/// Calls `visit` with each finished file until that returns false.
template <class Visit>
void visit_backlog(const std::string& directory, Visit visit) {
  std::error_code error;
  for (fs::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().extension() == kBacklogSuffix && !visit(entry->path().string())) return;
  }
  if (error && error != std::errc::no_such_file_or_directory && error != std::errc::not_a_directory)
    throw CannotRun(fmt::format("cannot read {}: {}", directory, error.message()));
}

}  // namespace

Backlog::Backlog(const std::string& database) : directory_(backlog_directory_of(database)) {}

bool Backlog::empty() const {
  bool none = true;
  visit_backlog(directory_, [&](const std::string& /*file*/) { return none = false; });
  return none;
}

std::vector<std::string> Backlog::files() const {
  std::vector<std::string> paths;
  visit_backlog(directory_, [&](std::string path) {
    paths.push_back(std::move(path));
    return true;
  });
  std::ranges::sort(paths);
  return paths;
}

BacklogFile Backlog::create_file(const std::string& path, const Run& run) const {
  for (;;) {
    std::error_code error;
    if (fs::create_directory(directory_, error)) {
      // Whoever may write beside the database may also take in its backlog.
      std::error_code ignored;
      fs::permissions(directory_, fs::status(directory_ + "/..", ignored).permissions(), ignored);
    }
    if (error) throw CannotRun(fmt::format("cannot create {}: {}", directory_, error.message()));
    try {
      return {path, run};
    } catch (const CannotRun&) {
      // Another process may just have emptied the directory and removed it.
      if (fs::exists(directory_, error)) throw;
    }
  }
}

void Backlog::write(const Run& run, const std::function<void(BacklogFile&)>& fill) {
  if (file_prefix_.empty()) {
    const Nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    file_prefix_ = fmt::format("{}/{:020}-{}", directory_, now.count(), getpid());
  }
  BacklogFile file =
      create_file(fmt::format("{}-{:09}{}", file_prefix_, ++written_, kBacklogSuffix), run);
  fill(file);
  file.commit();
}

bool Backlog::move_into(Database& database, std::optional<Nanoseconds> limit) const {
  if (empty()) return true;
  Transaction transaction(database, Transaction::Mode::kWrite);
  const std::vector<std::string> paths = files();
  const Clock::time_point started = Clock::now();
  std::size_t taken = 0;
  while (taken < paths.size() && (!limit || Clock::now() - started < *limit))
    store_backlog_file(database, paths[taken++]);
  transaction.commit();
  for (const std::string& path : std::span(paths).first(taken)) {
    if (unlink(path.c_str()) != 0 && errno != ENOENT)
      throw CannotRun(fmt::format("cannot remove {}: {}", path, errno_text(errno)));
  }
  rmdir(directory_.c_str());  // unless a sweep has added to it meanwhile
  return taken == paths.size();
}

void Backlog::copy_into(Database& copy) const {
  Transaction transaction(copy, Transaction::Mode::kWrite);
  for (const std::string& path : files()) store_backlog_file(copy, path);
  transaction.commit();
}

}  // namespace rdmabench
