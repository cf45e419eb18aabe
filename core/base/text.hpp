#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rdmabench {

std::string_view trimmed(std::string_view text);
std::string lowered(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string joined(std::span<const std::string> parts, std::string_view separator);

/// Whether two names differ at most in letter case, and in `-` against `_`.
bool same_name(std::string_view a, std::string_view b);

/// Whether `a` comes first when numbers count by value: node2 before node10.
bool naturally_before(std::string_view a, std::string_view b);

/// How many insertions, deletions, substitutions and swaps of neighbours turn one name into the
/// other. It ignores what `same_name` ignores.
std::size_t edit_distance(std::string_view a, std::string_view b);

/// Converts UTF-8, UTF-16 or Latin-1, with or without a byte order mark, to plain UTF-8.
std::string to_utf8(std::string_view bytes);

/// The index just after the JSON string whose opening quote is at `at`. It is beyond the end of the
/// text if the string is not closed.
std::size_t end_of_json_string(std::string_view text, std::size_t at);

/// Text with control characters made spaces, safe for one line of a terminal or a plot.
std::string printable(std::string_view text);

/// Quotes the text, if need be, so that a shell reads it as one word.
std::string shell_quoted(std::string_view word);

/// "1 cell", "2 cells".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace rdmabench
