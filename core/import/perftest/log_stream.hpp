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
  bool cut_short = false;           ///< this line is the last, and has no end
  std::size_t last_prose_line = 0;  ///< the latest that was not perftest's

  /// The command lines that stand together before the output at hand.
  struct CandidateCommand {
    LoggedCommand logged;
    std::set<std::string> used_by;
  };
  std::vector<CandidateCommand> commands;
  bool commands_have_output = false;  ///< output has followed them
  std::string orphan_output_error;    ///< a complaint about output that belongs to no known test

  [[nodiscard]] std::string message_at(std::size_t number, std::string_view message) const;
};

/// The lines of one terminal, or of one process among interleaved ones: test after test.
class LogStream {
 public:
  LogStream(LogFile& file, std::string key) : file_(file), key_(std::move(key)) {}

  /// Each throws an InputError that names the place, if something is ambiguous.
  void read(const ClassifiedLine& classified);
  /// These return whether the line was perftest's. `own_prefix` says that the prefix is this
  /// stream's.
  bool read_numbers(std::span<const PrintedNumber> numbers, bool own_prefix);
  /// For a line that was no row: whether it stands in a table, and was meant for one.
  bool read_garbled(const NumberSequence& run);
  bool read_rest_of_header(std::string_view line);
  bool read_json(std::string_view line);
  /// Ends the test at hand.
  void close();
  /// The same, for a command line, which also shows that the test has nothing more to come.
  void close_before_command() {
    close();
    test_without_table_.reset();
  }

  /// Takes over what another has read before any test, if that was a single line.
  bool adopt_stray_line(const LogStream& stray);

 private:
  struct Progress {
    bool chose_command = false;
    bool table_ended = false;
    bool other_table = false;
    int headers = 0;
    std::size_t last_row_line = 0;
    std::vector<PrintedNumber>
        partial;  ///< the start of a row that a mail program may have wrapped
    std::size_t partial_line = 0;
    std::string early_error;  ///< from before the title
    std::size_t early_line = 0;
    Facts legacy_figures;
    bool unit_noted = false;
  };

  [[nodiscard]] bool begun() const;
  [[nodiscard]] bool fits(const LogFile::CandidateCommand& candidate) const;
  void choose_command();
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
  std::size_t lines_ = 0;
  TestDraft draft_;
  Progress progress_;
  std::optional<PerftestJson> json_;
  std::optional<Cell> test_without_table_;  ///< the test before, if its table may yet come
};

}  // namespace rdmabench
