#pragma once

#include <map>
#include <string>
#include <string_view>

#include "import/perftest/log_lines.hpp"
#include "import/perftest/log_stream.hpp"

namespace rdmabench {

/// Reads the tests in one file of perftest's output into `logs`. Several processes may have written
/// to the file, so each line goes to the LogStream for its prefix. If something is ambiguous, it
/// throws an InputError that names the file, the line, and the option that would resolve it.
class LogReader {
 public:
  LogReader(const ImportOptions& options, PerftestLogs& logs, std::string name);

  void feed(std::string_view bytes) { lines_.feed(bytes); }
  /// Returns why the file has no test, or an empty string.
  std::string finish();

 private:
  void read_line(std::string_view line);
  /// Returns false if the line only quotes perftest.
  bool read_classified(const ClassifiedLine& classified);
  bool read_other(std::string_view line);
  bool read_numbers(const NumberSequence& run);
  bool read_command_line(std::string_view line);
  LogStream& stream(const std::string& key, std::string_view prefix);
  /// Whether a line with a new prefix may belong to the latest test: not if it names another host.
  [[nodiscard]] bool may_continue_latest(std::string_view prefix) const;

  LogFile file_;
  std::size_t tests_before_;
  std::map<std::string, LogStream> streams_;
  LogStream* latest_ = nullptr;  ///< the stream that last got a line of a test
  LogStream* in_json_ = nullptr;
  LogLines lines_;
};

}  // namespace rdmabench
