#pragma once

#include <string>
#include <vector>

#include "model/result.hpp"
#include "model/selector.hpp"

namespace rdmabench::workflow {

/// The `--where` options of a command that reads any number of stored runs. Some of the runs may
/// have no matching cell.
class CellFilter {
 public:
  /// Throws InputError if an argument is malformed.
  explicit CellFilter(std::vector<std::string> where);

  /// By what the cell asked for, or by what its ends chose for `gpu` memory and an unset `connect`.
  [[nodiscard]] bool matches(const CellResult& result) const;
  /// Whether the run has a matching cell. Without `--where`, true even for a run without cells.
  [[nodiscard]] bool matches_any(const Run& run) const;
  void keep_matching(Run& run) const;
  /// Throws InputError, which names the values that `example` has. It is one of `run_count` runs,
  /// none of which has a matching cell.
  [[noreturn]] void refuse(Run example, std::size_t run_count) const;

 private:
  std::vector<std::string> where_;
  std::vector<Selector> selectors_;
};

}  // namespace rdmabench::workflow
