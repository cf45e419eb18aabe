#include "import/row_splitter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

namespace rdmabench {
namespace {

bool is_json_space(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

/// Whether `text` is `expected` with white space added.
bool same_but_for_space(std::string_view text, std::string_view expected) {
  return std::ranges::equal(text | std::views::filter(std::not_fn(is_json_space)), expected);
}

}  // namespace

void RowSplitter::feed(std::string_view text) {
  for (const char c : text) {
    const bool line_end = c == '\n' || c == '\r';
    if (line_end) ++(c == '\n' ? newlines_ : returns_);
    switch (state_) {
      case State::kBetweenRows:
        between_rows(c);
        break;
      case State::kSlash:
        if (c != '/') end_row();
        state_ = State::kComment;
        break;
      case State::kComment:
        if (line_end) state_ = State::kBetweenRows;
        break;
      case State::kRow:
        in_row(c);
        break;
      case State::kString:
        row_ += c;
        if (c == '"') state_ = State::kRow;
        if (c == '\\') state_ = State::kEscape;
        if (line_end) end_row();  // it was cut short, and must not swallow the rest of the file
        break;
      case State::kEscape:
        row_ += c;
        state_ = State::kString;
        break;
    }
  }
}

void RowSplitter::between_rows(char c) {
  if (is_json_space(c) || c == ',') return;
  if (c == '#') {
    state_ = State::kComment;
  } else if (c == '[' && closers_.empty()) {
    closers_ = "]";
    rows_in_list_ = 0;
  } else if (closers_.ends_with(c)) {
    closers_.pop_back();
  } else {
    start_row(c);
    if (c == '/') {
      state_ = State::kSlash;
    } else if (c != '{') {
      end_row();
    }
  }
}

void RowSplitter::start_row(char c) {
  state_ = State::kRow;
  row_.assign(1, c);
  previous_ = c;
  depth_ = 1;
  row_line_ = 1 + (newlines_ > 0 ? newlines_ : returns_);
}

void RowSplitter::in_row(char c) {
  row_ += c;
  if (is_json_space(c)) return;
  const char before = std::exchange(previous_, c);
  if (c == '"') {
    state_ = State::kString;
  } else if (c == '}' || c == ']') {
    if (--depth_ == 0) end_row();
  } else if (c == '{' && before != ':' && before != ',' && before != '[') {
    end_row();  // it was cut short, and this is the next
  } else if (c == '{' && depth_ == 2 && before == '[' && closers_.empty() &&
             same_but_for_space(row_, R"({"cells":[{)")) {
    closers_ = "}]";
    rows_in_list_ = 0;
    start_row(c);
  } else if (c == '{' || c == '[') {
    ++depth_;
  }
}

void RowSplitter::end_row() {
  state_ = State::kBetweenRows;
  if (closers_.empty() && same_but_for_space(row_, R"({"cells":[]})")) return;
  sink_(row_, closers_.empty() ? std::to_string(row_line_)
                               : fmt::format("{} (row {})", row_line_, ++rows_in_list_));
}

void RowSplitter::finish() {
  const bool in_row = state_ != State::kBetweenRows && state_ != State::kComment;
  if (!in_row && closers_.empty()) return;
  if (!in_row) start_row(' ');
  end_row();
}

}  // namespace rdmabench
