#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.hpp"

namespace rdmabench {

struct Option {
  std::string_view name;
  std::string_view value;  ///< `FILE`, or `[TIME]` if it is optional; empty for a flag
  std::string_view help;
  char letter = '\0';   ///< the short form, if there is one
  bool hidden = false;  ///< accepted, but neither listed in the help nor suggested
};

/// A parsed command line.
class Arguments {
 public:
  /// Throws InputError, with the nearest valid spelling for an unknown option.
  Arguments(std::span<const Option> options, const std::vector<std::string>& words);

  [[nodiscard]] const std::vector<std::string>& operands() const { return operands_; }
  [[nodiscard]] bool has(std::string_view name) const { return values_.contains(name); }
  /// Every value given, in order.
  [[nodiscard]] std::vector<std::string> all(std::string_view name) const;
  /// The last value given, or else `fallback`.
  [[nodiscard]] std::string text(std::string_view name, std::string_view fallback = "") const;

  /// Gives the option this value, unless the command line gave it one.
  void set_default(const std::string& name, const std::string& value) {
    values_.try_emplace(name, 1, value);
  }

  /// `parser(value)` if the option is given. An InputError from the parser gets the option's name
  /// as a prefix.
  template <class Parser>
  auto parsed(std::string_view name, Parser parser) const -> std::optional<decltype(parser(""))> {
    try {
      return has(name) ? std::optional(parser(text(name))) : std::nullopt;
    } catch (const InputError& error) {
      throw InputError("--" + std::string(name) + ": " + error.what());
    }
  }

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
  std::vector<std::string> operands_;
};

/// One line for each option that is not hidden.
std::string options_help(std::span<const Option> options);

}  // namespace rdmabench
