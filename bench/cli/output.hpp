#pragma once

#include <string>
#include <string_view>

#include "model/result.hpp"

/// Results go to standard output, and everything else to standard error.
namespace rdmabench {

/// To standard output. Throws CannotRun if that cannot be written.
void print_result(std::string_view text);
/// To standard error, unchanged.
void print_progress(std::string_view text);
/// To standard error as one line, with control characters replaced.
void print_note(const std::string& line);

/// Prints runs as `text`, `json`, `jsonl` or `csv`, one after another.
class RunPrinter {
 public:
  explicit RunPrinter(std::string format);
  /// Except as text, a run may come in several parts, one after another.
  void print(const Run& run);
  /// Call after the last run.
  void finish() const;

 private:
  std::string format_;
  bool first_row_ = true;
  std::string last_uid_;  ///< of the run whose rows were printed last
};

}  // namespace rdmabench
