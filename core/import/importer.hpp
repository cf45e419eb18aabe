#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "import/export_reader.hpp"
#include "import/perftest/logged_test.hpp"

namespace rdmabench {

/// Reads files of either kind, telling them apart by what they hold.
class Importer {
 public:
  /// Gives its argument the bytes of a file, piece by piece. The first piece decides the kind.
  using Source = std::function<void(const std::function<void(std::string_view)>&)>;

  explicit Importer(const ImportOptions& options) : options_(options), exports_(options) {}

  /// Returns why the file is of neither kind, or an empty string. Throws InputError if it is of
  /// one, and bad. Unless it is `named`, a JSON file must show that it is ours.
  std::string read(const std::string& name, const Source& source, bool named);

  ExportReader& exports() { return exports_; }
  PerftestLogs& logs() { return logs_; }

 private:
  const ImportOptions& options_;
  ExportReader exports_;
  PerftestLogs logs_;
};

}  // namespace rdmabench
