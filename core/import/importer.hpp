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

  explicit Importer(const ImportOptions& options) : options_(options), exports_(options) {}

  /// Returns why the file holds no results, or an empty string. Throws InputError if it has a known
  /// format but is damaged. `named` means that the user named this file, not its folder. Any JSON
  /// in such a file is read as an export, so that the error says which field it lacks.
  std::string read(const std::string& name, const Source& source, bool named);

  ExportReader& exports() { return exports_; }
  PerftestLogs& logs() { return logs_; }

 private:
  const ImportOptions& options_;
  ExportReader exports_;
  PerftestLogs logs_;
};

}  // namespace rdmabench
