#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace rdmabench {

/// Cuts JSON text, in pieces of any size, into its rows. A row is an object that stands by itself,
/// in a list, or in `{"cells": […]}`. It may span several lines. Lines between rows that start with
/// `#` or `//` are comments.
///
/// Whatever else stands where a row should is passed on as a row too, for the parser to refuse. So
/// is the rest of a list that is never closed.
class RowSplitter {
 public:
  /// `where` is the row's first line, and its number if it is in a list: `7`, or `7 (row 6)`.
  using Sink = std::function<void(std::string_view row, const std::string& where)>;

  explicit RowSplitter(Sink sink) : sink_(std::move(sink)) {}

  void feed(std::string_view text);
  void finish();

 private:
  enum class State { kBetweenRows, kSlash, kComment, kRow, kString, kEscape };

  void between_rows(char c);
  void in_row(char c);
  void start_row(char c);
  void end_row();

  Sink sink_;
  State state_ = State::kBetweenRows;
  std::string row_;
  int depth_ = 0;        ///< of the brackets within the row
  char previous_ = 0;    ///< the row's last character that is not white space
  std::string closers_;  ///< the brackets that will close the list, the innermost last
  std::size_t rows_in_list_ = 0;
  std::size_t row_line_ = 0;
  std::size_t newlines_ = 0;
  std::size_t returns_ = 0;
};

}  // namespace rdmabench
