#include "import/perftest/log_lines.hpp"

#include <algorithm>
#include <array>

namespace rdmabench {
namespace {

constexpr std::size_t kMaxLineBytes = std::size_t{16} << 20U;

struct Spelling {
  std::string_view written;
  std::string_view meant;
};

constexpr std::array<Spelling, 24> kSpellings{{
    {"\\n", "\n"},     {"\\t", " "},     {"\\r", " "},     {"\\\"", "\""},      {"\\u0009", " "},
    {"\\u00a0", " "},  {"\\u003e", ">"}, {"\\u003c", "<"}, {"\\u001b", "\x1B"}, {"\\x1b", "\x1B"},
    {"\\033", "\x1B"}, {"^[", "\x1B"},   {"#033", "\x1B"}, {"^M", " "},         {"^I", " "},
    {"#011", " "},     {"&nbsp;", " "},  {"&#160;", " "},  {"&gt;", ">"},       {"<br>", "\n"},
    {"<br/>", "\n"},   {"<br />", "\n"}, {"\u2013", "--"}, {"\u2014", "--"},
}};

/// The length of what follows an escape character: a colour, a window title or a character set.
std::size_t escape_length(std::string_view rest) {
  if (rest.starts_with(']')) return std::min(rest.find_first_of("\a\\"), rest.size() - 1) + 1;
  if (!rest.starts_with('['))
    return std::min<std::size_t>(rest.starts_with('(') ? 2 : 1, rest.size());
  return std::min(rest.find_first_not_of("0123456789;?", 1), rest.size() - 1) + 1;
}

/// Removes the next character from `rest` and returns it. An escape such as `&nbsp;` counts as one.
std::string_view take_character(std::string_view& rest) {
  Spelling next{rest.substr(0, 1), rest.substr(0, 1)};
  if (const char c = rest[0];
      c == '\\' || c == '^' || c == '#' || c == '&' || c == '<' || c == '\xE2') {
    const auto* known = std::ranges::find_if(
        kSpellings, [&](const Spelling& spelling) { return rest.starts_with(spelling.written); });
    if (known != kSpellings.end()) next = *known;
  }
  rest.remove_prefix(next.written.size());
  return next.meant;
}

}  // namespace

void LogLines::feed(std::string_view bytes) {
  for (const char c : bytes) {
    if (c == '\0') continue;
    if (c == '\n' || c == '\r') {
      end_line();
      number_ += c == '\n' ? 1 : 0;
    } else {
      number_ += after_return_ ? 1 : 0;  // lines that end with CR alone
      raw_ += c;
      if (raw_.size() == kMaxLineBytes) end_line();
    }
    after_return_ = c == '\r';
  }
}

void LogLines::finish() {
  end_line();
  emit();
}

void LogLines::end_line() {
  if (raw_.empty()) return;
  for (std::string_view rest = raw_; !rest.empty();) {
    const std::string_view character = take_character(rest);
    const auto code = static_cast<unsigned char>(character[0]);
    if (code > ' ' && code < 0x7F) {
      for (const char c : character) line_ += c;
    } else if (code == 0x1B) {
      rest.remove_prefix(escape_length(rest));
    } else if (code == '\n') {
      emit();
    } else if (!line_.empty() && line_.back() != ' ') {
      line_ += ' ';
    }
  }
  raw_.clear();
  if (line_.ends_with("\\ ")) line_.pop_back();
  if (line_.ends_with(" \\") && line_.size() < kMaxLineBytes) {
    line_.pop_back();  // a command goes on in the next line
  } else {
    emit();
  }
}

void LogLines::emit() {
  if (line_.ends_with(' ')) line_.pop_back();
  if (!line_.empty()) sink_(line_, number_);
  line_.clear();
}

}  // namespace rdmabench
