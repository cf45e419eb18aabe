#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "import/options.hpp"
#include "model/json.hpp"

namespace rdmabench {

/// Gathers the rows of our JSON Lines exports, from any number of files, into their runs.
class ExportReader {
 public:
  explicit ExportReader(ImportOptions options) : options_(std::move(options)) {}

  /// Throws an InputError that names `origin`, the line and the field.
  void read(std::string_view bytes, const std::string& origin);

  /// In the order of their first rows.
  std::vector<Run> take() { return std::move(runs_); }

  /// What the user should be told about unknown fields since the last call. Each field comes once.
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  /// Reads one row, or a list of rows as `--format json` writes it.
  void read_value(Json value, const std::string& place);
  void read_row(Json object, const std::string& place);
  void add_row(Json object, const std::string& place);

  ImportOptions options_;
  std::size_t rows_ = 0;
  std::vector<Run> runs_;
  std::map<std::string, std::size_t> run_by_uid_;
  /// For each cell of each run: its position there, and where it was read.
  std::map<std::pair<std::size_t, Cell>, std::pair<std::size_t, std::string>> seen_;
  std::set<std::string> warned_about_;
  std::vector<std::string> warnings_;
};

}  // namespace rdmabench
