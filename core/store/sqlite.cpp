#include "store/sqlite.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <utility>

#include "base/errors.hpp"
#include "system/file.hpp"

namespace rdmabench {
namespace {

constexpr int kBusyMilliseconds = 60'000;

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
      return "; another program has held it for a minute";
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
    case SQLITE_PERM:
      return "; the file and its directory must be writable, or choose another with --db";
    default:
      return "";
  }
}

}  // namespace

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

Database::Database(std::string path, bool create)
    : path_(std::move(path)), handle_(nullptr, sqlite3_close) {
  // With a directory in front, ":memory:" and "file:…" are names like any other.
  const std::string file = path_.starts_with('/') ? path_ : "./" + path_;
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(
      file.c_str(), &handle,
      SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0), nullptr);
  handle_.reset(handle);
  check(code);
  sqlite3_busy_timeout(handle, kBusyMilliseconds);
  run_script("PRAGMA foreign_keys = ON; PRAGMA cache_size = -512");
}

void Database::switch_to_temporary_copy() {
  compiled_.clear();
  inserts_.clear();
  sqlite3* copy = nullptr;
  const int code = sqlite3_open_v2("", &copy, SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_READWRITE, nullptr);
  const auto original = std::exchange(handle_, {copy, sqlite3_close});
  check(code);
  sqlite3_backup* backup = sqlite3_backup_init(copy, "main", original.get(), "main");
  if (backup == nullptr) check(sqlite3_errcode(copy));
  const int copied = sqlite3_backup_step(backup, -1);
  check(sqlite3_backup_finish(backup));
  check(copied);
}

void Database::check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return;
  std::string message = fmt::format("database {}: {}", path_, sqlite3_errmsg(handle_.get()));
  if (code == SQLITE_NOTADB || code == SQLITE_CORRUPT) throw InputError(message);
  if (const int cause = sqlite3_system_errno(handle_.get());
      cause != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN)) {
    message += fmt::format(" ({})", errno_text(cause));
  }
  throw CannotRun(message + std::string(advice_for_sqlite(code)));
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

// A writer takes its lock first: one that began as a reader could not wait for it without deadlock.
Transaction::Transaction(Database& database, Mode mode) : database_(database) {
  database.execute(mode == Mode::kWrite ? "BEGIN IMMEDIATE" : "BEGIN");
}

Transaction::~Transaction() {
  sqlite3* handle = database_.handle_.get();
  if (sqlite3_get_autocommit(handle) == 0)
    sqlite3_exec(handle, "ROLLBACK", nullptr, nullptr, nullptr);
}

}  // namespace rdmabench
