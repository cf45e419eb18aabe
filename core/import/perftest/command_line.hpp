#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.hpp"

namespace rdmabench {

/// Whether this is one of the eight names such as `ib_write_bw`.
bool is_perftest_program(std::string_view name);

/// A perftest command line, read as perftest reads it: flags may be bundled (`-zR`), joined to
/// their values (`-D5`) or abbreviated (`--report_gbit`), and may follow the server.
class PerftestCommand {
 public:
  /// `name` must be a perftest program. `more` names further long flags; one with a trailing `=`
  /// takes a value.
  PerftestCommand(std::string_view name, std::vector<std::string> words,
                  const std::vector<std::string>& more = {});

  struct Flag {
    std::string name;
    std::string value;
  };

  std::string program;
  Facts flags;  ///< by their long names, with their values
  std::vector<std::string> operands;
  std::vector<Flag> unknown_flags;  ///< long ones, as from a vendor's fork
  std::vector<std::string> errors;  ///< a sentence for each word that perftest would refuse

  [[nodiscard]] bool has(const std::string& flag) const { return flags.contains(flag); }
  [[nodiscard]] End end() const { return operands.empty() ? End::kServer : End::kClient; }
  /// The memory of the end that ran this command.
  [[nodiscard]] Memory memory() const;
  /// A flag that names a GPU or another accelerator, though not in a way that `memory` knows.
  [[nodiscard]] std::optional<Flag> foreign_gpu_flag() const;
  /// `:2` for `-i 2`, and empty for the first port.
  [[nodiscard]] std::string port_suffix() const;
  /// The flags that change what is measured, and for which there is no axis: `--odp --events`.
  [[nodiscard]] std::string flags_without_axis() const;

  /// The axes that it sets, without memory. A value that is not valid throws InputError, or with
  /// `lenient` is left unset. `lenient` also takes the transports that cannot be run.
  [[nodiscard]] Cell axes(bool lenient) const;
};

/// `-s (--size)`, or `--odp` for a flag without a letter.
std::string perftest_flag_name(const std::string& flag);

}  // namespace rdmabench
