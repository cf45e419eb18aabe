#include "store/sqlite.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <new>
#include <thread>
#include <utility>

#include "base/units.hpp"
#include "system/file.hpp"

namespace rdmabench {
namespace {

/// SQLite lets no new reader in while a writer waits for the present ones. A writer waits in that
/// way for this long, and from then on holds no lock between its attempts.
constexpr LockTimeout kReadersKeptOut{250};

std::function<void(const std::string&)>& database_log() {
  static std::function<void(const std::string&)> log = [](const std::string& /*line*/) {};
  return log;
}

int bind(sqlite3_stmt* statement, int index, const SqlValue& value) {
  if (const auto* number = std::get_if<std::int64_t>(&value))
    return sqlite3_bind_int64(statement, index, *number);
  if (const auto* real = std::get_if<double>(&value))
    return sqlite3_bind_double(statement, index, *real);
  if (const auto* text = std::get_if<std::string>(&value)) {
    return sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_TRANSIENT,
                               SQLITE_UTF8);
  }
  return sqlite3_bind_null(statement, index);
}

std::string_view advice_for_sqlite(int code) {
  switch (code) {
    case SQLITE_FULL:
    case SQLITE_IOERR:
      return "; free some space on its disk";
    case SQLITE_BUSY:
      return "; end the other program's query or transaction, and try again";
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
    case SQLITE_PERM:
      return "; the file and its directory must be writable, or choose another with --db";
    default:
      return "";
  }
}

}  // namespace

void set_database_log(std::function<void(const std::string& line)> log) {
  database_log() = std::move(log);
}

void log_about_database(const std::string& line) { database_log()(line); }

/// Paces the attempts to get a lock, and tells the user once if the wait is long enough to notice.
class LockWait {
 public:
  LockWait(const std::string& path, LockTimeout limit)
      : timeout(limit),
        notice_(fmt::format("Waiting up to {} for {}, which another program has locked. A query "
                            "that is left open in a pager does that.",
                            format_duration(kLockTimeout), path)) {}

  void start() { started_ = Clock::now(); }

  /// Sleeps until the next attempt. Returns false if the time is up.
  bool pause() {
    const auto waited = Clock::now() - started_;
    if (waited >= timeout) return false;
    if (waited >= std::chrono::seconds(1) && !notice_.empty())
      log_about_database(std::exchange(notice_, {}));
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return true;
  }

  static int busy_handler(void* self, int earlier_calls) {
    auto& wait = *static_cast<LockWait*>(self);
    if (earlier_calls == 0) wait.start();
    return wait.pause() ? 1 : 0;
  }

  LockTimeout timeout;

 private:
  std::string notice_;
  Clock::time_point started_;
};

Cursor::~Cursor() { sqlite3_reset(statement_); }

bool Cursor::next_row() {
  column_ = 0;
  const int code = sqlite3_step(statement_);
  database_.check(code);
  return code == SQLITE_ROW;
}

bool Cursor::null() const { return sqlite3_column_type(statement_, column_) == SQLITE_NULL; }

std::string Cursor::text() {
  const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column_));
  if (bytes == nullptr && sqlite3_errcode(sqlite3_db_handle(statement_)) == SQLITE_NOMEM)
    throw std::bad_alloc();
  const auto length = static_cast<std::size_t>(sqlite3_column_bytes(statement_, column_++));
  return bytes == nullptr ? "" : std::string(bytes, length);
}

std::optional<std::int64_t> Cursor::integer() {
  const auto value = null()
                         ? std::nullopt
                         : std::optional<std::int64_t>(sqlite3_column_int64(statement_, column_));
  ++column_;
  return value;
}

std::optional<double> Cursor::real() {
  const auto value =
      null() ? std::nullopt : std::optional(sqlite3_column_double(statement_, column_));
  ++column_;
  return value;
}

Database::Database(std::string path, bool create, LockTimeout timeout)
    : path_(std::move(path)),
      lock_wait_(std::make_shared<LockWait>(path_, timeout)),
      handle_(nullptr, sqlite3_close) {
  // With a directory in front, ":memory:" and "file:…" are names like any other.
  open(path_.starts_with('/') ? path_ : "./" + path_, create ? SQLITE_OPEN_CREATE : 0);
}

Database::Database()
    : path_("in the temporary directory"),
      lock_wait_(std::make_shared<LockWait>(path_, kLockTimeout)),
      handle_(nullptr, sqlite3_close) {
  open("", 0);
}

void Database::open(const std::string& file, int flags) {
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(file.c_str(), &handle,
                                   SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_READWRITE | flags, nullptr);
  handle_ = {handle, sqlite3_close};
  temporary_ = file.empty();
  check(code);
  sqlite3_busy_handler(handle, LockWait::busy_handler, lock_wait_.get());
  run_script("PRAGMA foreign_keys = ON; PRAGMA cache_size = -512");
}

LockTimeout Database::set_lock_timeout(LockTimeout timeout) {
  return std::exchange(lock_wait_->timeout, timeout);
}

void Database::switch_to_temporary_copy() {
  compiled_.clear();
  inserts_.clear();
  const auto original = std::move(handle_);
  open("", 0);
  sqlite3* copy = handle_.get();
  sqlite3_backup* backup = sqlite3_backup_init(copy, "main", original.get(), "main");
  if (backup == nullptr) check(sqlite3_errcode(copy));
  const int copied = sqlite3_backup_step(backup, -1);
  check(sqlite3_backup_finish(backup));
  check(copied);
}

void Database::check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return;
  if (code == SQLITE_NOMEM) throw std::bad_alloc();
  if (temporary_ && (code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_CANTOPEN)) {
    throw CannotRun(
        fmt::format("cannot write a temporary file: {}; set TMPDIR to a directory with free space",
                    sqlite3_errmsg(handle_.get())));
  }
  std::string message = fmt::format("database {}: {}", path_, sqlite3_errmsg(handle_.get()));
  if (code == SQLITE_NOTADB || code == SQLITE_CORRUPT) throw InputError(message);
  if (const int cause = sqlite3_system_errno(handle_.get());
      cause != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN)) {
    message += fmt::format(" ({})", errno_text(cause));
  }
  message += advice_for_sqlite(code);
  if (code == SQLITE_BUSY) throw DatabaseBusy(message);
  throw CannotRun(message);
}

void Database::run_script(const std::string& sql) {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

Database::Statement Database::compile(const std::string& sql) const {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &statement, nullptr));
  return {statement, sqlite3_finalize};
}

Cursor Database::query(const std::string& sql, const std::vector<SqlValue>& parameters) {
  auto found = compiled_.find(sql);
  if (found == compiled_.end()) found = compiled_.emplace(sql, compile(sql)).first;
  int index = 0;
  for (const SqlValue& value : parameters) check(bind(found->second.get(), ++index, value));
  return {*this, found->second.get()};
}

void Database::execute(const std::string& sql, const std::vector<SqlValue>& parameters) {
  query(sql, parameters).next_row();
}

std::optional<std::int64_t> Database::scalar(const std::string& sql,
                                             const std::vector<SqlValue>& parameters) {
  Cursor cursor = query(sql, parameters);
  return cursor.next_row() ? cursor.integer() : std::nullopt;
}

std::int64_t Database::insert(std::string_view table, const SqlRow& row) {
  auto found = inserts_.find(table);
  if (found == inserts_.end()) {
    std::string names;
    std::string marks;
    for (const auto& column : row) {
      names.append(marks.empty() ? "\"" : ",\"").append(column.first).append("\"");
      marks.append(marks.empty() ? "?" : ",?");
    }
    const std::string sql = fmt::format("INSERT INTO {} ({}) VALUES ({})", table, names, marks);
    found = inserts_.emplace(table, compile(sql)).first;
  }
  int index = 0;
  for (const auto& column : row) check(bind(found->second.get(), ++index, column.second));
  Cursor(*this, found->second.get()).next_row();
  return sqlite3_last_insert_rowid(handle_.get());
}

void Database::update(std::string_view table, std::int64_t id, const SqlRow& row) {
  std::string assignments;
  std::vector<SqlValue> values;
  for (const auto& [name, value] : row) {
    assignments.append(values.empty() ? "\"" : ",\"").append(name).append("\"=?");
    values.push_back(value);
  }
  values.emplace_back(id);
  execute(fmt::format("UPDATE {} SET {} WHERE id = ?", table, assignments), values);
}

void Database::begin_writing() {
  sqlite3* handle = handle_.get();
  const auto attempt = [&](LockTimeout timeout) {
    sqlite3_busy_timeout(handle, static_cast<int>(timeout.count()));
    const int code = sqlite3_exec(handle, "BEGIN EXCLUSIVE", nullptr, nullptr, nullptr);
    sqlite3_busy_handler(handle, LockWait::busy_handler, lock_wait_.get());
    return code;
  };
  lock_wait_->start();
  int code = attempt(std::min(kReadersKeptOut, lock_wait_->timeout));
  while (code == SQLITE_BUSY && lock_wait_->pause()) code = attempt({});
  check(code);
}

Transaction::Transaction(Database& database, Mode mode) : database_(database) {
  if (mode == Mode::kWrite) {
    database.begin_writing();
  } else {
    database.execute("BEGIN");
  }
}

Transaction::~Transaction() {
  sqlite3* handle = database_.handle_.get();
  if (sqlite3_get_autocommit(handle) == 0)
    sqlite3_exec(handle, "ROLLBACK", nullptr, nullptr, nullptr);
}

}  // namespace rdmabench
