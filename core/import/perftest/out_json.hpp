#pragma once

#include <string_view>

#include "import/perftest/logged_test.hpp"

namespace rdmabench {

/// Reads what perftest's `--out_json` writes. In most releases that is not valid JSON, so it is
/// read as a sequence of `key: value` pairs, with or without quotes.
class PerftestJson {
 public:
  /// Reads from the front of `text` until the document ends, and returns whether it has.
  bool feed(std::string_view& text);

  /// Whether it has the key `test`, which marks it as perftest's.
  [[nodiscard]] bool titled() const { return pairs_.contains("test"); }
  [[nodiscard]] bool has_results() const;

  /// Sets the draft's title and banner.
  void describe(TestDraft& draft) const;
  /// Sets the draft's table, and returns a number for each column.
  std::vector<PrintedNumber> results(TestDraft& draft) const;

 private:
  Facts pairs_;
  int objects_closed_ = 0;
};

}  // namespace rdmabench
