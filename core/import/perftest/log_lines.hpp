#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace rdmabench {

/// Turns a log's bytes, in pieces of any size, into lines of ASCII words with single spaces between
/// them. perftest prints only ASCII, so no decoding is needed: NUL bytes are dropped, which reads
/// UTF-16, a typographic dash becomes `--`, and any other character becomes a space. Terminal
/// colour codes are removed, and JSON and HTML escapes are undone.
class LogLines {
 public:
  using Sink = std::function<void(std::string_view line, std::size_t number)>;

  explicit LogLines(Sink sink) : sink_(std::move(sink)) {}

  void feed(std::string_view bytes);
  /// Whether the bytes so far stop in the middle of a line.
  [[nodiscard]] bool mid_line() const { return !raw_.empty(); }
  void finish();

 private:
  void end_line();
  void emit();

  Sink sink_;
  std::string raw_;
  std::string line_;
  std::size_t number_ = 1;
  bool after_return_ = false;
};

}  // namespace rdmabench
