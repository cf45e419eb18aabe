#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/errors.hpp"

struct sqlite3;
struct sqlite3_stmt;

/// A thin layer over SQLite. Values always travel as parameters. Errors name the file. They are
/// InputError if the file is not a sound database, and CannotRun otherwise. Running out of memory
/// is std::bad_alloc, as anywhere else.
namespace rdmabench {

using SqlValue = std::variant<std::monostate, std::int64_t, double, std::string>;
/// Column names with their values.
using SqlRow = std::vector<std::pair<std::string_view, SqlValue>>;

/// Another program held its lock for the whole lock timeout. Nothing was changed.
struct DatabaseBusy : CannotRun {
  using CannotRun::CannotRun;
};

using LockTimeout = std::chrono::milliseconds;
inline constexpr LockTimeout kLockTimeout = std::chrono::seconds(60);
/// For a write that can be done later: time for another rdmabench to end a transaction.
inline constexpr LockTimeout kShortLockTimeout{500};

/// Where the user is told that a database is locked. Call it before any database is opened.
void set_database_log(std::function<void(const std::string& line)> log);
void log_about_database(const std::string& line);

class Database;
class LockWait;

/// The rows of a query, read column by column from the left.
class Cursor {
 public:
  Cursor(const Database& database, sqlite3_stmt* statement)
      : database_(database), statement_(statement) {}
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor();

  bool next_row();
  /// Null reads as empty.
  std::string text();
  std::optional<std::int64_t> integer();
  std::optional<double> real();
  /// For a column that is never null.
  std::int64_t number() { return integer().value_or(0); }

 private:
  [[nodiscard]] bool null() const;

  const Database& database_;
  sqlite3_stmt* statement_;
  int column_ = 0;
};

/// For one thread at a time.
class Database {
 public:
  Database(std::string path, bool create, LockTimeout timeout = kLockTimeout);
  /// An empty private database in the temporary directory, which is deleted on closing.
  static Database temporary() { return {}; }

  [[nodiscard]] const std::string& path() const { return path_; }
  /// False once it has been moved from.
  [[nodiscard]] bool is_open() const { return handle_ != nullptr; }
  /// How long to wait for another program's lock before throwing DatabaseBusy. Returns the timeout
  /// that it replaces.
  LockTimeout set_lock_timeout(LockTimeout timeout);

  /// Goes on with a private copy, which is deleted on closing. The file itself is not used again.
  void switch_to_temporary_copy();

  /// Runs any number of statements that have no parameters.
  void run_script(const std::string& sql);
  /// Compiled statements are cached by their text, so the same SQL can have only one cursor at a
  /// time.
  Cursor query(const std::string& sql, const std::vector<SqlValue>& parameters = {});
  void execute(const std::string& sql, const std::vector<SqlValue>& parameters = {});
  /// The first column of the first row.
  std::optional<std::int64_t> scalar(const std::string& sql,
                                     const std::vector<SqlValue>& parameters = {});

  /// Returns the new row's id. All rows for one table must have the same columns.
  std::int64_t insert(std::string_view table, const SqlRow& row);
  void update(std::string_view table, std::int64_t id, const SqlRow& row);

  /// Throws unless `code` is a success.
  void check(int code) const;

 private:
  friend class Transaction;
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  Database();
  void open(const std::string& file, int flags);
  void begin_writing();
  [[nodiscard]] Statement compile(const std::string& sql) const;

  std::string path_;
  bool temporary_ = false;
  std::shared_ptr<LockWait> lock_wait_;  ///< SQLite keeps its address
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::map<std::string, Statement> compiled_;
  std::map<std::string, Statement, std::less<>> inserts_;  ///< by table
};

/// While it exists, the database waits only briefly for a lock.
class ShortLockTimeout {
 public:
  explicit ShortLockTimeout(Database& database)
      : database_(database), before_(database.set_lock_timeout(kShortLockTimeout)) {}
  ShortLockTimeout(const ShortLockTimeout&) = delete;
  ShortLockTimeout& operator=(const ShortLockTimeout&) = delete;
  ~ShortLockTimeout() { database_.set_lock_timeout(before_); }

 private:
  Database& database_;
  LockTimeout before_;
};

/// Rolls back unless it is committed. A writer gets the whole file to itself before it changes
/// anything, so only the constructor can find the database busy.
class Transaction {
 public:
  enum class Mode { kRead, kWrite };

  Transaction(Database& database, Mode mode);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit() { database_.execute("COMMIT"); }

 private:
  Database& database_;
};

}  // namespace rdmabench
