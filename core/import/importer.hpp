#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "import/export_reader.hpp"
#include "import/perftest/logged_test.hpp"

namespace rdmabench {

/// Reads our exports and perftest's logs. A file's content decides its format, never its name.
class Importer {
 public:
  /// Gives its argument the bytes of a file, piece by piece. The first piece decides the format.
  using Source = std::function<void(const std::function<void(std::string_view)>&)>;

  /// The rows of exports go to `rows` as they are read. perftest's tests gather in `logs()`.
  explicit Importer(
      const ImportOptions& options, ExportSink rows = [](ExportedRow&& /*row*/) {})
      : options_(options), rows_(std::move(rows)) {}

  /// Returns why the file holds no results, or an empty string. Throws InputError if it has a known
  /// format but is damaged. `named` means that the user named this file, not its folder. Any JSON
  /// in such a file is read as an export, so that the error says which field it lacks.
  std::string read(const std::string& name, const Source& source, bool named);

  PerftestLogs& logs() { return logs_; }

 private:
  const ImportOptions& options_;
  ExportSink rows_;
  PerftestLogs logs_;
};

}  // namespace rdmabench
