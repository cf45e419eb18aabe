#include "import/perftest/log_stream.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

namespace rdmabench {
namespace {

/// The word that follows `key` and any spaces or colons.
std::string_view word_following(std::string_view text, std::string_view key) {
  const auto at = text.find(key);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(std::min(text.find_first_not_of(" :", at + key.size()), text.size()));
  return text.substr(0, text.find_first_of(" ,\""));
}

std::uint64_t queue_pair_in(std::string_view address) {
  const std::string_view number = word_following(address, "QPN");
  return number.empty() ? 0 : hash_text(hash_text(0, number), word_following(address, "PSN"));
}

/// Whether they cannot be two processes of one test. A banner that was interrupted lacks settings.
bool differ_in_outline(const Cell& a, const Cell& b) {
  return std::ranges::any_of(
      std::array{Axis::kOp, Axis::kKind, Axis::kQps, Axis::kMtu, Axis::kBidirectional},
      [&](Axis axis) { return a[axis] != kUnset && b[axis] != kUnset && a[axis] != b[axis]; });
}

bool same_program(const Cell& a, const Cell& b) {
  const auto verb = [](const Cell& cell) {
    if (cell.atomic()) return Op::kFetchAdd;
    return cell.op() == Op::kWriteImm ? Op::kWrite : cell.op();
  };
  return verb(a) == verb(b) && a.latency() == b.latency();
}

}  // namespace

std::string LogFile::at(std::size_t number, std::string_view message) const {
  return fmt::format("{}:{}: {}", name, number, message);
}

bool LogStream::begun() const {
  return !draft_.banner.empty() || draft_.table || !draft_.error.empty() || draft_.local != 0;
}

bool LogStream::absorb(const LogStream& stray) {
  if (stray.lines_ != 1 || stray.begun() || stray.draft_.title || stray.json_) return false;
  draft_.clues.merge(stray.draft_.clues);
  draft_.waited = draft_.waited || stray.draft_.waited;
  return true;
}

bool LogStream::fits(const LogFile::Offered& offered) const {
  const LoggedCommand& logged = offered.logged;
  const auto end = draft_.evident_end();
  const Cell asked = logged.command.axes(true);
  const bool spent = offered.used_by.contains(key_) ||
                     (!draft_.title && file_.commands_answered && !logged.command.has("output"));
  return (!spent || logged.looped) && (!end || *end == logged.command.end() || !logged.complete) &&
         (!draft_.title || same_program(*draft_.title, asked)) &&
         (!draft_.table || draft_.table->latency() == asked.latency());
}

/// The first of those that fit the output best. Where both ends' are given, and the output could be
/// either's, it is the client's.
void LogStream::choose_command() {
  if (std::exchange(progress_.chose_command, true)) return;
  const bool gpu_lines = draft_.clues.cuda || draft_.clues.dmabuf || draft_.clues.other;
  LogFile::Offered* best = nullptr;
  std::array<bool, 3> best_rank{};
  for (LogFile::Offered& offered : file_.commands) {
    const PerftestCommand& command = offered.logged.command;
    const std::array rank{offered.logged.key.starts_with(key_), command.end() == End::kClient,
                          gpu_lines == (command.memory() != Memory::kHost)};
    if (!fits(offered) || (best != nullptr && rank <= best_rank)) continue;
    best = &offered;
    best_rank = rank;
  }
  file_.commands_answered = true;
  if (best == nullptr) return;
  best->used_by.insert(key_);
  draft_.command = best->logged;
  for (const LogFile::Offered& offered : file_.commands) {
    const PerftestCommand& server = offered.logged.command;
    if (offered.logged.in_background && server.end() == End::kServer &&
        server.memory() != Memory::kHost && best->logged.command.end() == End::kClient &&
        best->logged.command.memory() == Memory::kHost) {
      draft_.server_memory = server.memory();
    }
  }
}

void LogStream::start_test(std::string_view title) {
  // Ansible, for one, shows what went to standard error before the output.
  const bool only_error =
      !draft_.title && !draft_.table && draft_.banner.empty() && !draft_.error.empty();
  if (only_error) {
    progress_.early_error = std::exchange(draft_.error, {});
    progress_.early_line = draft_.line;
  } else if (draft_.title && draft_.title == read_title(title) && !draft_.table &&
             draft_.local == 0 && draft_.error.empty()) {
    // The other end, in the same terminal, has begun its banner in the middle of this one.
    unanswered_ = draft_.setup(file_.options).cell;
    draft_.banner.clear();
  } else if (begun()) {
    close();
  } else if (draft_.title && draft_.line + 1 == file_.line) {
    unanswered_ = draft_.title;
  }
  draft_.title = read_title(title);
  draft_.line = file_.line;
}

void LogStream::read(const Statement& statement) {
  ++lines_;
  const bool ended = draft_.table || !draft_.error.empty();
  switch (statement.phrase) {
    case Phrase::kRule:
      progress_.ruled_off = !draft_.rows.empty();
      break;
    case Phrase::kWaiting:
      if (begun()) close();
      [[fallthrough]];
    case Phrase::kWaitingForCm:
      draft_.waited = true;
      break;
    case Phrase::kTitle:
      start_test(statement.text);
      break;
    case Phrase::kBanner:
      if (ended && !draft_.rows.empty()) close();
      read_banner(statement.text, draft_.banner);
      break;
    case Phrase::kLocalAddress:
    case Phrase::kRemoteAddress:
      if (auto& known = statement.phrase == Phrase::kLocalAddress ? draft_.local : draft_.remote;
          known == 0)
        known = queue_pair_in(statement.text);
      break;
    case Phrase::kHeader:
      read_header(statement.text);
      break;
    case Phrase::kOtherTable:
      progress_.other_table = true;
      break;
    case Phrase::kSentence:
      read_sentence(statement.text);
      break;
    case Phrase::kJson:
      if (begun()) close();
      json_.emplace();
      draft_.line = file_.line;
      read_json(statement.text);
      break;
    case Phrase::kCuda:
    case Phrase::kDmabuf:
    case Phrase::kOtherMemory:
      // Old releases set the GPU up after the banner, but all do before the addresses.
      if (ended || draft_.local != 0) close();
      [[fallthrough]];
    case Phrase::kCudaFreed:
      if (statement.phrase != Phrase::kCudaFreed || begun()) draft_.clues.read(statement);
      break;
    case Phrase::kFatal:
    case Phrase::kComplaint:
      read_error(statement);
      break;
    default:
      break;
  }
}

void LogStream::read_header(std::string_view text) {
  TableLayout layout;
  layout.extend(text);
  // A table that follows someone's remarks need not be of the banner before them.
  const bool remarks = !draft_.rows.empty() && file_.last_prose_line > progress_.last_row_line;
  if (progress_.other_table && !remarks) return;
  const auto latency = draft_.title ? draft_.title->latency() : draft_.latency;
  if (remarks || (latency && layout.columns.size() > 2 && latency != layout.latency())) close();
  drop_partial();
  draft_.table = std::move(layout);
  progress_.ruled_off = false;
  if (draft_.line == 0) draft_.line = file_.line;
  if (++progress_.headers == 2) refuse_mixed_tests();
}

/// For a test that has more headers or results than one would have.
void LogStream::refuse_mixed_tests() const {
  if (!unanswered_ || !draft_.title ||
      !differ_in_outline(*unanswered_, draft_.setup(file_.options).cell))
    return;
  throw InputError(file_.at(
      file_.line,
      "two different tests have printed into each other, so their rows cannot be told apart; "
      "log each to its own file, or with a prefix such as mpirun's --tag-output gives"));
}

bool LogStream::read_rest_of_header(std::string_view line) {
  const bool follows =
      draft_.table && draft_.rows.empty() && line.find('[') != std::string_view::npos &&
      (line.find("sec]") != std::string_view::npos ||
       line.find("[Mpps]") != std::string_view::npos || line.find("[%]") != std::string_view::npos);
  if (follows) draft_.table->extend(line);
  return follows;
}

/// rdma_bw and rdma_lat, the forerunners of ib_write_bw and ib_write_lat, print no table.
void LogStream::read_sentence(std::string_view text) {
  Facts& said = progress_.sentences;
  if (said.empty() && draft_.table) close();
  for (const char* key : {"size=", "duplex=", "):", "average:", "typical:", "best :", "worst :"}) {
    if (const auto word = word_following(text, key); !word.empty()) said[key] = word;
  }
  const bool latency = text.starts_with("Latency worst");
  if (!latency && !text.starts_with("Bandwidth average")) return;
  draft_.line = file_.line;
  Cell& title = draft_.title.emplace();
  title[Axis::kOp] = static_cast<AxisValue>(Op::kWrite);
  title[Axis::kKind] = static_cast<AxisValue>(latency ? Kind::kLatency : Kind::kBandwidth);
  title[Axis::kBidirectional] = fact(said, "duplex=") == "1" ? 1 : 0;
  TableLayout& layout = draft_.table.emplace();
  layout.extend(word_following(text, fact(said, latency ? "worst :" : "average:")));  // the unit
  layout.columns = latency ? std::vector{Column::kLatMin, Column::kLatMax, Column::kLatMedian}
                           : std::vector{Column::kPeak, Column::kAverage};
  std::vector<Printed> numbers;
  for (const char* key :
       latency ? std::vector{"best :", "worst :", "typical:"} : std::vector{"):", "average:"})
    numbers.push_back(read_printed(fact(said, key)).value_or(Printed()));
  if (const auto size = read_printed(fact(said, "size="))) {
    layout.columns.push_back(Column::kSize);
    numbers.push_back(*size);
  }
  add_row(std::move(numbers), true);
  close();
}

void LogStream::read_error(const Statement& statement) {
  constexpr std::size_t kLongestError = 300;
  const bool fatal = statement.phrase == Phrase::kFatal;
  if (progress_.ruled_off && fatal) close();
  const bool remarks = !draft_.rows.empty() && draft_.error.empty() &&
                       file_.last_prose_line > progress_.last_row_line;
  if (!fatal && (progress_.ruled_off || remarks || !begun())) return;
  if (draft_.line == 0) draft_.line = file_.line;
  if (draft_.error.size() > kLongestError) return;
  const std::string_view text = statement.text.substr(0, kLongestError);
  draft_.error.append(draft_.error.empty() ? "" : "; ").append(text.substr(0, text.find('"')));
}

bool LogStream::read_json(std::string_view line) {
  if (!json_) return false;
  ++lines_;
  for (bool more = true; more && json_ && json_->feed(line);) {
    close();
    more = line.find("test_info") != std::string_view::npos;
    if (more) json_.emplace();
    draft_.line = more ? file_.line : 0;
  }
  return true;
}

void LogStream::finish_json() {
  const PerftestJson json = std::exchange(json_, std::nullopt).value_or(PerftestJson());
  if (!json.titled()) return;
  json.describe(draft_);
  if (json.has_results()) add_row(json.results(draft_), true);
}

void LogStream::close() {
  if (json_) finish_json();
  drop_partial();
  // An early error is this test's, unless the test went on to its end.
  std::string early = std::move(progress_.early_error);
  if (!progress_.ruled_off && draft_.error.empty()) draft_.error = std::exchange(early, {});
  if (begun() && !(progress_.other_table && draft_.rows.empty())) file_test();
  if (!early.empty() && progress_.ruled_off) {
    draft_ = {};
    draft_.line = progress_.early_line;
    draft_.error = std::move(early);
    progress_.chose_command = false;
    file_test();
  }
  draft_ = {};
  progress_ = {};
}

void LogStream::file_test() {
  if (!draft_.title && draft_.rows.empty() && draft_.error.empty()) return;
  choose_command();
  const LogSetup setup = draft_.setup(file_.options);
  unanswered_.reset();
  if (setup.cell[Axis::kOp] == kUnset || setup.cell[Axis::kKind] == kUnset) {
    if (!draft_.rows.empty()) {
      throw InputError(file_.at(draft_.line,
                                "these figures have neither a banner nor a command line; name "
                                "their verb, as in --set op=write"));
    }
    file_.unplaced =
        file_.at(draft_.line, fmt::format("nothing says which test failed with \"{}\"; to store "
                                          "it, name it, as in --set op=write --set kind=bw",
                                          draft_.error));
    return;
  }
  const bool silent_server = setup.end == End::kServer && draft_.local != 0;
  if (draft_.rows.empty() && draft_.error.empty() && !silent_server) unanswered_ = setup.cell;
  constexpr std::size_t kFewRows = 4096;  // shrinking more would need their room twice
  if (draft_.rows.size() < kFewRows) draft_.rows.shrink_to_fit();
  const AxisValue failed_size =
      draft_.empty_size != kUnset ? draft_.empty_size : draft_.next_size(file_.options);
  file_.book.tests.push_back({&*file_.book.setups.insert(setup).first, &file_.name, draft_.line,
                              draft_.local, draft_.remote, std::move(draft_.rows),
                              std::move(draft_.error), failed_size});
}

}  // namespace rdmabench
