#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/text_decoder.hpp"
#include "import/options.hpp"
#include "import/row_splitter.hpp"
#include "model/json.hpp"

namespace rdmabench {

/// One row of an export: a cell, and what the row says about that cell's run.
struct ExportedRow {
  Run run;  ///< without cells
  CellResult result;
  std::string place;  ///< the file and the line
  /// What the user should be told about the row's fields, by their names.
  std::map<std::string, std::string> warnings;
};

using ExportSink = std::function<void(ExportedRow&& row)>;

/// Reads one of our JSON or JSON Lines exports, in pieces of any size. It holds one row at a time.
/// An InputError, the sink's too, is made to name `origin` and the line.
class ExportReader {
 public:
  /// Keeps a reference to `options`.
  ExportReader(const ImportOptions& options, std::string origin, ExportSink sink);
  ExportReader(const ExportReader&) = delete;
  ExportReader& operator=(const ExportReader&) = delete;

  void feed(std::string_view bytes);
  void finish();

 private:
  void read_row(Json object, const std::string& place);

  const ImportOptions& options_;
  std::string origin_;
  ExportSink sink_;
  TextDecoder decoder_;
  RowSplitter splitter_;
  std::size_t rows_ = 0;
};

}  // namespace rdmabench
