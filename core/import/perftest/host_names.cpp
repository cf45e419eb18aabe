#include "import/perftest/host_names.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <span>
#include <vector>

#include "base/text.hpp"
#include "import/perftest/log_phrases.hpp"

namespace rdmabench {
namespace {

bool in_host_name(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '.' || c == '-';
}

/// A program that runs a command on another host.
struct RemoteShell {
  std::string_view word;
  /// The host follows one of these options. If there are none, it is the first operand.
  std::string_view host_options;
  std::string_view valued_options;  ///< these take a value, which is no operand
};

constexpr auto kRemoteShells = std::to_array<RemoteShell>({
    {"ssh", "", "-p -i -l -o -J -F"},
    {"exec", "", "-n --namespace -c --container -u -e -w"},  // of kubectl, oc or docker
    {"rsh", "", "-n --namespace -c"},
    {"srun", "-w --nodelist", ""},
    {"pdsh", "-w", ""},
    {"mpirun", "-H -host --host", ""},
});

bool is_among(std::string_view options, const std::string& word) {
  return !word.empty() && std::ranges::count(split(options, ' '), word) != 0;
}

std::string target_of(const RemoteShell& shell, std::span<const std::string> words) {
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    const std::size_t equals = word.find('=');
    if (is_among(shell.host_options, word.substr(0, equals))) {
      if (equals != std::string::npos) return word.substr(equals + 1);
      return at + 1 < words.size() ? words[at + 1] : "";
    }
    if (is_among(shell.valued_options, word)) {
      ++at;
    } else if (shell.host_options.empty() && !word.starts_with('-')) {
      return word;
    }
  }
  return "";
}

/// Empty if no launcher stands before the program.
std::optional<std::string> launched_on(std::string_view before_program) {
  // An earlier command on the same line has a launcher of its own.
  const std::vector<std::string> words =
      split(before_program.substr(before_program.find_last_of(";&|") + 1), ' ');
  for (auto word = words.begin(); word != words.end(); ++word) {
    const auto* shell = std::ranges::find(kRemoteShells, *word, &RemoteShell::word);
    if (shell == kRemoteShells.end()) continue;
    const std::string target = target_of(*shell, std::span(word + 1, words.end()));
    return target.substr(target.find_last_of("@/") + 1);
  }
  return std::nullopt;
}

/// `user@host:~$` or `[user@host dir]#`.
std::string_view host_in_prompt(std::string_view text) {
  const std::string_view prompt = text.substr(0, text.find_first_of("$#%>", text.find('@')));
  if (prompt.size() == text.size()) return {};
  const std::string_view rest = prompt.substr(prompt.find('@') + 1);
  return {rest.begin(), std::ranges::find_if_not(rest, in_host_name)};
}

}  // namespace

bool is_literal_host(std::string_view word) {
  return !word.empty() && !word.starts_with('-') &&
         std::ranges::all_of(word, [](char c) { return in_host_name(c) || c == ':' || c == '_'; });
}

std::string host_of_command(std::string_view before_program) {
  const std::string host =
      launched_on(before_program).value_or(std::string(host_in_prompt(before_program)));
  return is_literal_host(host) ? host : "";
}

std::string host_in_prefix(std::string_view prefix) {
  prefix = trimmed(prefix);
  if (constexpr std::string_view kPod = "[pod/"; prefix.starts_with(kPod)) {
    prefix.remove_prefix(kPod.size());
    return std::string(prefix.substr(0, prefix.find_first_of("/]")));
  }
  if (!prefix.ends_with(':')) return "";
  const std::string_view word = prefix.substr(0, prefix.size() - 1);
  // grep puts a line's number or its file's name in the same place.
  const bool number = word.find_first_not_of("0123456789") == std::string_view::npos;
  const bool file = word.ends_with(".log") || word.ends_with(".txt") || word.ends_with(".out");
  const bool role = same_name(word, "client") || same_name(word, "server");
  const bool host = !number && !file && !role && std::ranges::all_of(word, in_host_name) &&
                    !stream_key(prefix).empty();
  return host ? std::string(word) : "";
}

}  // namespace rdmabench
