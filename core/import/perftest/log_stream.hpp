#pragma once

#include <optional>
#include <string>
#include <vector>

#include "import/perftest/logged_test.hpp"
#include "import/perftest/out_json.hpp"

namespace rdmabench {

/// What the streams of one file share.
struct LogFile {
  const ImportOptions& options;
  PerftestLogs& logs;
  const std::string& name;
  std::size_t line = 0;
  bool cut_short = false;           ///< the file ends in the middle of this line
  std::size_t last_prose_line = 0;  ///< the latest line of text that is not perftest's

  /// One of the command lines that directly precede the output being read.
  struct CandidateCommand {
    LoggedCommand logged;
    std::set<std::string> used_by;
  };
  std::vector<CandidateCommand> commands;
  bool commands_have_output = false;  ///< some output has followed `commands`
  std::string orphan_output_error;    ///< about output that fits no test

  [[nodiscard]] std::string message_at(std::size_t number, std::string_view message) const;
  /// The command of this client's server, or null if `commands` does not show which it is.
  [[nodiscard]] const LoggedCommand* server_of(const LoggedCommand& client) const;
};

/// Reads the lines of one terminal, or of one of several interleaved processes, and adds each test
/// that it finds to the file's logs.
class LogStream {
 public:
  LogStream(LogFile& file, std::string key, std::string host)
      : file_(file), key_(std::move(key)), host_(std::move(host)) {}

  /// The host that its prefix names, if any.
  [[nodiscard]] const std::string& host() const { return host_; }

  /// `read` and each `read_*` throw an InputError that names the line, if it is ambiguous.
  void read(const ClassifiedLine& classified);
  /// Each `read_*` returns whether the line was perftest's. `own_prefix` means that the
  /// line has this stream's prefix, so numbers that do not fit are damage, not someone else's text.
  bool read_numbers(std::span<const PrintedNumber> numbers, bool own_prefix);
  /// Reports a line that did not parse as a row as damaged, if it is in a table and looks like one.
  bool read_garbled(const NumberSequence& run);
  bool read_rest_of_header(std::string_view line);
  bool read_json(std::string_view line);
  /// Ends the current test, and stores it.
  void close();
  /// The same, when a new command line shows that no table of an earlier test can follow.
  void close_before_command() {
    close();
    test_without_table_.reset();
  }

  /// If the other stream has read only one line, from before a test, takes over what that line
  /// said.
  bool adopt_stray_line(const LogStream& stray);

 private:
  struct Progress {
    bool chose_command = false;
    bool table_ended = false;
    bool other_table = false;
    int headers = 0;
    std::size_t last_row_line = 0;
    std::vector<PrintedNumber> partial;  ///< the start of a wrapped row
    std::size_t partial_line = 0;
    std::string early_error;  ///< from before the title
    std::size_t early_line = 0;
    Facts legacy_figures;
    bool unit_noted = false;
  };

  [[nodiscard]] bool begun() const;
  /// `size` is that of the first row, if it is known.
  [[nodiscard]] bool fits(const LogFile::CandidateCommand& candidate, AxisValue size) const;
  [[nodiscard]] bool awaits_table(const LogFile::CandidateCommand& candidate, AxisValue size) const;
  void choose_command(AxisValue size = kUnset);
  void start_test(std::string_view title);
  void refuse_mixed_tests() const;
  ParsedRow parse_row(TableLayout& layout, std::vector<PrintedNumber> numbers, std::size_t line);
  void read_header(std::string_view text);
  void read_legacy_figure(std::string_view text);
  void read_error(const ClassifiedLine& classified);
  bool read_bare_figure(const PrintedNumber& figure);
  void start_headless_table(std::span<const PrintedNumber> numbers);
  bool add_row(std::vector<PrintedNumber> numbers, bool own_prefix);
  void report_damaged_row(std::size_t line, const std::string& why);
  void drop_partial();
  void finish_json();
  void store_test();

  LogFile& file_;
  std::string key_;
  std::string host_;
  std::size_t lines_ = 0;
  TestDraft draft_;
  Progress progress_;
  std::optional<PerftestJson> json_;
  std::optional<Cell> test_without_table_;  ///< an earlier test whose table may still come
};

}  // namespace rdmabench
