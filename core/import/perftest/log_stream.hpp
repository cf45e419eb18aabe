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
  PerftestLogs& book;
  const std::string& name;
  std::size_t line = 0;
  bool cut_short = false;           ///< this line is the last, and has no end
  std::size_t last_prose_line = 0;  ///< the latest that was not perftest's

  /// The command lines that stand together before the output at hand.
  struct Offered {
    LoggedCommand logged;
    std::set<std::string> used_by;
  };
  std::vector<Offered> commands;
  bool commands_answered = false;  ///< output has followed them
  std::string unplaced;            ///< a complaint about output that belongs to no known test

  [[nodiscard]] std::string at(std::size_t number, std::string_view message) const;
};

/// The lines of one terminal, or of one process among interleaved ones: test after test.
class LogStream {
 public:
  LogStream(LogFile& file, std::string key) : file_(file), key_(std::move(key)) {}

  /// Each throws an InputError that names the place, if something is ambiguous.
  void read(const Statement& statement);
  /// These return whether the line was perftest's. `surely_ours` says that the prefix is this
  /// stream's.
  bool read_numbers(std::span<const Printed> numbers, bool surely_ours);
  /// For a line that was no row: whether it stands in a table, and was meant for one.
  bool read_garbled(const NumberRun& run);
  bool read_rest_of_header(std::string_view line);
  bool read_json(std::string_view line);
  /// Ends the test at hand.
  void close();
  /// The same, for a command line, which also shows that the test has nothing more to come.
  void close_for_good() {
    close();
    unanswered_.reset();
  }

  /// Takes over what another has read before any test, if that was a single line.
  bool absorb(const LogStream& stray);

 private:
  struct Progress {
    bool chose_command = false;
    bool ruled_off = false;
    bool other_table = false;
    int headers = 0;
    std::size_t last_row_line = 0;
    std::vector<Printed> partial;  ///< the start of a row that a mail program may have wrapped
    std::size_t partial_line = 0;
    std::string early_error;  ///< from before the title
    std::size_t early_line = 0;
    Facts sentences;
    bool unit_noted = false;
  };

  [[nodiscard]] bool begun() const;
  [[nodiscard]] bool fits(const LogFile::Offered& offered) const;
  void choose_command();
  void start_test(std::string_view title);
  void refuse_mixed_tests() const;
  RowReading reading_of(TableLayout& layout, std::vector<Printed> numbers, std::size_t line);
  void read_header(std::string_view text);
  void read_sentence(std::string_view text);
  void read_error(const Statement& statement);
  bool read_bare_figure(const Printed& figure);
  void start_headless_table(std::span<const Printed> numbers);
  bool add_row(std::vector<Printed> numbers, bool surely_ours);
  void damaged(std::size_t line, const std::string& why);
  void drop_partial();
  void finish_json();
  void file_test();

  LogFile& file_;
  std::string key_;
  std::size_t lines_ = 0;
  TestDraft draft_;
  Progress progress_;
  std::optional<PerftestJson> json_;
  std::optional<Cell> unanswered_;  ///< the test before, if its table may yet come
};

}  // namespace rdmabench
