#include "import/perftest/log_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "import/perftest/host_names.hpp"

namespace rdmabench {
namespace {

/// Whether such a line occurs only inside a test, so that it cannot start a new stream.
bool continues_a_test(LineType type) {
  switch (type) {
    case LineType::kBanner:
    case LineType::kLocalAddress:
    case LineType::kRemoteAddress:
    case LineType::kGid:
    case LineType::kHeader:
    case LineType::kOtherTable:
    case LineType::kLegacyFigure:
    case LineType::kWaitingForCm:
    case LineType::kCudaFreed:
    case LineType::kFatalError:
    case LineType::kPossibleError:
      return true;
    case LineType::kOther:
    case LineType::kIrrelevant:
    case LineType::kWarning:
    case LineType::kSeparator:
    case LineType::kWaiting:
    case LineType::kTitle:
    case LineType::kJson:
    case LineType::kCuda:
    case LineType::kDmabuf:
    case LineType::kOtherMemory:
      return false;
  }
  no_such_enumerator();
}

/// Whether one such line, quoted in someone's notes, would change what is stored.
bool changes_a_result(LineType type) {
  return type == LineType::kFatalError || type == LineType::kPossibleError ||
         type == LineType::kCuda || type == LineType::kDmabuf || type == LineType::kOtherMemory;
}

}  // namespace

LogReader::LogReader(const ImportOptions& options, PerftestLogs& logs, std::string name)
    : file_{options, logs, logs.files.emplace_back(std::move(name)), 0, false, 0, {}, false, {}},
      tests_before_(logs.tests.size()),
      lines_([this](std::string_view line, std::size_t number) {
        file_.line = number;
        const std::vector<std::string_view> pieces = split_joined_lines(line);
        if (pieces.empty()) read_line(line);
        for (const std::string_view piece : pieces) read_line(piece);
      }) {}

LogStream& LogReader::stream(const std::string& key, std::string_view prefix) {
  if (const auto known = streams_.find(key); known != streams_.end()) return known->second;
  return streams_.try_emplace(key, file_, key, host_in_prefix(prefix)).first->second;
}

bool LogReader::may_continue_latest(std::string_view prefix) const {
  if (latest_ == nullptr) return false;
  const std::string host = latest_->host().empty() ? "" : host_in_prefix(prefix);
  return host.empty() || host == latest_->host();
}

void LogReader::read_line(std::string_view line) {
  const ClassifiedLine classified = classify(line);
  if (in_json_ != nullptr &&
      (classified.type == LineType::kOther || classified.type == LineType::kJson ||
       classified.type == LineType::kBanner || classified.type == LineType::kTitle) &&
      in_json_->read_json(line)) {
    return;
  }
  if (classified.type == LineType::kOther) {
    const auto letter = [](char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; };
    if (!read_other(line) && std::ranges::any_of(line, letter)) file_.last_prose_line = file_.line;
  } else if (classified.type == LineType::kWarning) {
    if (const NumberSequence run = find_numbers(line); run.numbers.size() > 2) read_numbers(run);
  } else if (classified.type != LineType::kIrrelevant && !read_classified(classified)) {
    file_.last_prose_line = file_.line;
  }
}

bool LogReader::read_classified(const ClassifiedLine& classified) {
  const std::string key = stream_key(classified.prefix);
  const bool known = streams_.contains(key);
  if (changes_a_result(classified.type) && is_quotation(classified, known)) return false;
  // Words such as "Unable to" in the middle of a person's sentence are not perftest's error.
  if (!known && classified.type == LineType::kPossibleError && !classified.prefix.ends_with(": ") &&
      std::ranges::none_of(classified.prefix, [](char c) { return c >= '0' && c <= '9'; })) {
    return true;
  }
  LogStream& target =
      !known && continues_a_test(classified.type) && may_continue_latest(classified.prefix)
          ? *latest_
          : stream(key, classified.prefix);
  if (!known && classified.type == LineType::kTitle) {
    // If a title has a new prefix, the prefix may change on every line. Each earlier line then got
    // a stream of its own, though it belongs to this test.
    std::erase_if(streams_, [&](const auto& entry) {
      return &entry.second != &target && &entry.second != latest_ && &entry.second != in_json_ &&
             target.adopt_stray_line(entry.second);
    });
  }
  target.read(classified);
  if (classified.type == LineType::kJson) in_json_ = &target;
  if (classified.type == LineType::kTitle || continues_a_test(classified.type)) latest_ = &target;
  return true;
}

bool LogReader::read_other(std::string_view line) {
  if (read_command_line(line)) return true;
  if (starts_another_command(line)) file_.commands.clear();
  if (latest_ != nullptr && latest_->read_rest_of_header(line)) return true;
  const NumberSequence run = find_numbers(line);
  if (run.numbers.empty()) return false;
  return read_numbers(run) || (latest_ != nullptr && latest_->read_garbled(run));
}

bool LogReader::read_numbers(const NumberSequence& run) {
  const std::string key = stream_key(run.prefix);
  if (const auto known = streams_.find(key); known != streams_.end())
    return known->second.read_numbers(run.numbers, true);
  if (run.numbers.size() < 3)
    return key.empty() && stream(key, run.prefix).read_numbers(run.numbers, true);
  if (may_continue_latest(run.prefix) && latest_->read_numbers(run.numbers, false)) return true;
  if (stream(key, run.prefix).read_numbers(run.numbers, true)) return true;
  streams_.erase(key);
  return false;
}

bool LogReader::read_command_line(std::string_view line) {
  constexpr std::size_t kMaxCommands = 64;
  std::vector<LoggedCommand> commands = read_commands(line);
  if (commands.empty()) return false;
  // The command ends the test of the stream that it was typed in, whose key starts the command's.
  const std::string& before = commands[0].key;
  for (std::size_t length = 0; length <= before.size(); ++length) {
    if (const auto own = streams_.find(before.substr(0, length)); own != streams_.end())
      own->second.close_before_command();
  }
  if (std::exchange(file_.commands_have_output, false) || file_.commands.size() > kMaxCommands)
    file_.commands.clear();
  for (LoggedCommand& command : commands) file_.commands.push_back({std::move(command), {}});
  return true;
}

std::string LogReader::finish() {
  file_.cut_short = lines_.mid_line();
  lines_.finish();
  for (auto& entry : streams_) entry.second.close();
  // The streams were closed in the order of their keys. Put the tests back in the file's order.
  auto& tests = file_.logs.tests;
  const auto first = tests.begin() + static_cast<std::ptrdiff_t>(tests_before_);
  if (!std::ranges::is_sorted(first, tests.end(), {}, &LoggedTest::line))
    std::ranges::stable_sort(first, tests.end(), {}, &LoggedTest::line);
  if (first != tests.end()) {
    if (!file_.orphan_output_error.empty()) file_.logs.note(file_.orphan_output_error);
    return "";
  }
  if (!file_.orphan_output_error.empty()) return file_.orphan_output_error;
  return file_.message_at(
      1,
      "this is neither perftest's output (it has no banner, table or --out_json) nor "
      "an export of ours; "
      "leave it out, or name its folder, in which such files are passed over");
}

}  // namespace rdmabench
