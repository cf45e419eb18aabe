// The part of LogStream that turns lines of numbers into rows.
#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "import/perftest/log_stream.hpp"

namespace rdmabench {
namespace {

/// The column of a figure that is printed alone in this unit.
Column column_in(LogUnit unit) {
  switch (unit) {
    case LogUnit::kGbps:
    case LogUnit::kMibps:
      return Column::kAverage;
    case LogUnit::kMpps:
      return Column::kRate;
    case LogUnit::kMicroseconds:
      return Column::kLatAvg;
  }
  no_such_enumerator();
}

}  // namespace

bool LogStream::read_numbers(std::span<const PrintedNumber> numbers, bool own_prefix) {
  if (progress_.other_table) return true;
  const bool bare =
      numbers.back().rounding_error < 1e-6 && !numbers.back().is_integer &&
      std::ranges::all_of(numbers.first(numbers.size() - 1), &PrintedNumber::is_integer);
  if (progress_.headers == 0 && progress_.partial.empty() && bare && numbers.size() <= 2)
    return read_bare_figure(numbers.back());
  if (progress_.table_ended && file_.last_prose_line > progress_.last_row_line) return false;
  if (!draft_.table) start_headless_table(numbers);
  if (!draft_.table) return false;
  const std::size_t wanted = draft_.table->columns.size();
  const bool counts = draft_.table->has(Column::kIterations);

  if (!progress_.partial.empty() && progress_.partial.size() + numbers.size() == wanted) {
    std::vector<PrintedNumber> whole = std::exchange(progress_.partial, {});
    whole.insert(whole.end(), numbers.begin(), numbers.end());
    return add_row(std::move(whole), own_prefix);
  }
  if (wanted > 2 && numbers.size() > wanted && numbers.size() % wanted == 0 &&
      starts_like_a_row(numbers.subspan(wanted))) {
    const bool first =
        read_numbers(numbers.first(wanted), own_prefix);  // rows that have been run together
    return read_numbers(numbers.subspan(wanted), own_prefix) || first;
  }
  // Extra numbers belong to a prefix, such as a line number, or to columns that a fork has added.
  const std::size_t surplus = numbers.size() - std::min(numbers.size(), wanted);
  for (std::size_t skipped = surplus + 1; skipped-- > 0;) {
    const auto row = numbers.subspan(skipped, numbers.size() - surplus);
    const bool uncounted = !counts && row.size() == wanted && !row.empty() && row[0].is_integer;
    if (!starts_like_a_row(row) && !uncounted) continue;
    own_prefix = own_prefix && !progress_.table_ended;
    if (!own_prefix && row.size() < wanted) return false;
    drop_partial();
    if (row.size() == wanted) return add_row({row.begin(), row.end()}, own_prefix);
    progress_.partial.assign(row.begin(), row.end());
    progress_.partial_line = file_.line;
    return true;
  }
  return false;
}

bool LogStream::read_garbled(const NumberSequence& run) {
  const auto prefix_words = static_cast<std::size_t>(std::ranges::count(key_, ' '));
  const bool in_table = progress_.headers > 0 && !progress_.table_ended && !progress_.other_table &&
                        draft_.error.empty() &&
                        (draft_.rows.empty() || file_.last_prose_line < progress_.last_row_line);
  if (!in_table || run.fractions < 2 || run.other_words > prefix_words + 2) return false;
  report_damaged_row(file_.line, "it does not have a number for each column");
  return true;
}

/// Recognises a row without its header, as grep or tail leaves it.
void LogStream::start_headless_table(std::span<const PrintedNumber> numbers) {
  if (!starts_like_a_row(numbers)) return;
  const auto bandwidth = layout_for(numbers.size(), false);
  if (bandwidth && !(draft_.title && draft_.title->latency())) {
    const ParsedRow parsed = read_row(*bandwidth, numbers, file_.options);
    if (parsed.damage.empty() && numbers[3].value > 0 && numbers[4].rounding_error < 1e-6)
      draft_.table = bandwidth;
  } else if (const auto latency = layout_for(numbers.size(), true)) {
    const bool has_command = !file_.commands.empty() && !file_.commands_have_output &&
                             file_.commands.back().logged.command.axes(true).latency();
    if (draft_.title ? draft_.title->latency() : has_command || file_.options.axes.latency())
      draft_.table = latency;
  }
  if (draft_.table && draft_.line == 0) draft_.line = file_.line;
}

/// With `--output=`, perftest prints one number. The command line or --set must say what it is.
bool LogStream::read_bare_figure(const PrintedNumber& figure) {
  const bool has_command = std::ranges::any_of(
      file_.commands,
      [](const LogFile::CandidateCommand& given) { return given.logged.command.has("output"); });
  if (has_command) choose_command();
  std::optional<LogUnit> unit = file_.options.unit;
  if (draft_.command && draft_.command->command.has("output")) {
    const PerftestCommand& command = draft_.command->command;
    const std::string output = fact(command.flags, "output");
    if (output == "message_rate") {
      unit = LogUnit::kMpps;
    } else if (command.axes(true).latency()) {
      unit = LogUnit::kMicroseconds;
    } else if (command.has("report_gbits") || draft_.command->complete) {
      unit = command.has("report_gbits") ? LogUnit::kGbps : LogUnit::kMibps;
    }
  } else if (!unit || draft_.title) {
    if (file_.orphan_output_error.empty()) {
      file_.orphan_output_error = file_.message_at(
          file_.line,
          "a lone number says neither what was measured nor in what unit; if it is from --output, "
          "say so, as in --set op=write --set size=64K --set unit=Gb/s");
    }
    return false;
  }
  TableLayout& layout = draft_.table.emplace();
  layout.unit = unit;
  layout.columns = {column_in(unit.value_or(LogUnit::kGbps))};
  if (draft_.line == 0) draft_.line = file_.line;
  return add_row({figure}, true);
}

ParsedRow LogStream::parse_row(TableLayout& layout, std::vector<PrintedNumber> numbers,
                               std::size_t line) {
  if (draft_.command) {
    const PerftestCommand& command = draft_.command->command;
    layout.cycles = layout.cycles || command.has("report-cycles");
    if (!layout.unit && command.has("report_gbits")) layout.unit = LogUnit::kGbps;
  }
  // perftest prints at least two decimals, so a last figure with fewer was cut off.
  const bool cut =
      file_.cut_short && progress_.headers > 0 && numbers.back().rounding_error > 0.006;
  if (!layout.has(Column::kSize)) {
    const AxisValue size = draft_.next_size(file_.options);
    if (size == kUnset) {
      throw InputError(file_.message_at(
          line,
          fmt::format(
              "nothing says what message size this figure is for; give it, as in --set size=64K{}",
              layout.has(Column::kAverage) && !layout.unit ? " --set unit=Gb/s" : "")));
    }
    layout.columns.push_back(Column::kSize);
    numbers.push_back({static_cast<double>(size), 0, true});
  }
  ParsedRow parsed;
  try {
    parsed = read_row(layout, numbers, file_.options);
  } catch (const InputError& error) {
    throw InputError(file_.message_at(line, error.what()));
  }
  if (!draft_.latency) draft_.latency = draft_.title ? draft_.title->latency() : layout.latency();
  if (draft_.latency != layout.latency())
    parsed.damage = "it mixes bandwidth and latency in one test";
  if (cut) parsed.damage = "it is cut short";
  return parsed;
}

bool LogStream::add_row(std::vector<PrintedNumber> numbers, bool own_prefix) {
  const bool sized = draft_.table && draft_.table->has(Column::kSize) &&
                     draft_.table->columns[0] == Column::kSize && !numbers.empty();
  choose_command(sized ? static_cast<AxisValue>(std::min(numbers[0].value, 1e15)) : kUnset);
  if (!draft_.table) return false;
  TableLayout& layout = *draft_.table;
  const std::size_t line = draft_.json ? draft_.line : file_.line;
  const ParsedRow parsed = parse_row(layout, std::move(numbers), line);
  if (!parsed.damage.empty()) {
    if (own_prefix) report_damaged_row(line, parsed.damage);
    return own_prefix;
  }
  if (layout.unit && parsed.unit && parsed.unit != layout.unit &&
      !std::exchange(progress_.unit_noted, true)) {
    file_.logs.note(
        file_.message_at(line, fmt::format("size times rate shows that this is {}, whatever "
                                           "the header says: the ends had different units",
                                           parsed.unit == LogUnit::kGbps ? "Gb/s" : "MiB/s")));
  }
  progress_.last_row_line = file_.line;
  if (parsed.row.empty()) {
    // These words are hashed into the test's fingerprint, so they are part of the database's
    // format.
    draft_.error =
        fmt::format("no message of {} completed in the window", format_size(parsed.row.size));
    draft_.empty_size = parsed.row.size;
    return true;
  }
  if (draft_.empty_size == kUnset) draft_.error.clear();  // a row followed, so not fatal
  // Client and server in one terminal print a header each, and the same row.
  const bool copy =
      progress_.headers > 1 && !draft_.rows.empty() && draft_.rows.back() == parsed.row;
  if (!draft_.rows.empty() && draft_.rows.back().size >= parsed.row.size) refuse_mixed_tests();
  if (!copy) draft_.rows.push_back(parsed.row);
  return true;
}

void LogStream::report_damaged_row(std::size_t line, const std::string& why) {
  if (file_.cut_short && line == file_.line) {
    file_.logs.note(
        file_.message_at(line, "the log ends in the middle of this row, so it is left out"));
  } else if (file_.options.skip_damaged) {
    file_.logs.note(file_.message_at(line, "left out, since " + why));
  } else {
    throw InputError(file_.message_at(
        line, fmt::format("this row is damaged: {}; --skip-damaged imports the others", why)));
  }
}

void LogStream::drop_partial() {
  if (progress_.partial.empty() || !draft_.table) return;
  const std::size_t count = std::exchange(progress_.partial, {}).size();
  report_damaged_row(progress_.partial_line,
                     fmt::format("it has {} numbers, and its header {} columns", count,
                                 draft_.table->columns.size()));
}

}  // namespace rdmabench
