#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

/// A thin layer over SQLite. Values always travel as parameters. Errors name the file. They are
/// InputError if the file is not a sound database, and CannotRun otherwise.
namespace rdmabench {

using SqlValue = std::variant<std::monostate, std::int64_t, double, std::string>;
/// Column names with their values.
using SqlRow = std::vector<std::pair<std::string_view, SqlValue>>;

class Database;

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
  Database(std::string path, bool create);

  [[nodiscard]] const std::string& path() const { return path_; }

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

  [[nodiscard]] Statement compile(const std::string& sql) const;

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::map<std::string, Statement> compiled_;
  std::map<std::string, Statement, std::less<>> inserts_;  ///< by table
};

/// Rolls back unless it is committed.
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
