#include "import/perftest/log_stream.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

namespace rdmabench {
namespace {

std::uint64_t queue_pair_in(std::string_view address) {
  const std::string_view number = word_following(address, "QPN");
  return number.empty() ? 0 : hash_text(hash_text(0, number), word_following(address, "PSN"));
}

/// Whether the two cannot be the ends of one test. An interrupted banner leaves axes unset.
bool are_different_tests(const Cell& a, const Cell& b) {
  return std::ranges::any_of(
      std::array{Axis::kOp, Axis::kKind, Axis::kQps, Axis::kMtu, Axis::kBidirectional},
      [&](Axis axis) { return a[axis] != kUnset && b[axis] != kUnset && a[axis] != b[axis]; });
}

}  // namespace

std::string LogFile::message_at(std::size_t number, std::string_view message) const {
  return fmt::format("{}:{}: {}", name, number, message);
}

bool LogStream::begun() const {
  return !draft_.banner.empty() || draft_.table || !draft_.error.empty() || draft_.local != 0;
}

bool LogStream::adopt_stray_line(const LogStream& stray) {
  if (stray.lines_ != 1 || stray.begun() || stray.draft_.title || stray.json_) return false;
  draft_.memory_evidence.merge(stray.draft_.memory_evidence);
  draft_.place_evidence.merge_gpu(stray.draft_.place_evidence);
  draft_.waited_for_client = draft_.waited_for_client || stray.draft_.waited_for_client;
  return true;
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
    test_without_table_ = draft_.setup(file_.options).cell;
    draft_.banner.clear();
  } else if (begun()) {
    close();
  } else if (draft_.title && draft_.line + 1 == file_.line) {
    test_without_table_ = draft_.title;
  }
  draft_.title = read_title(title);
  draft_.line = file_.line;
}

void LogStream::read(const ClassifiedLine& classified) {
  ++lines_;
  const bool ended = draft_.table || !draft_.error.empty();
  switch (classified.type) {
    case LineType::kSeparator:
      progress_.table_ended = !draft_.rows.empty();
      break;
    case LineType::kWaiting:
      if (begun()) close();
      [[fallthrough]];
    case LineType::kWaitingForCm:
      draft_.waited_for_client = true;
      break;
    case LineType::kTitle:
      start_test(classified.text);
      break;
    case LineType::kBanner:
      if (ended && !draft_.rows.empty()) close();
      read_banner(classified.text, draft_.banner);
      break;
    case LineType::kLocalAddress:
    case LineType::kRemoteAddress:
      if (auto& known = classified.type == LineType::kLocalAddress ? draft_.local : draft_.remote;
          known == 0)
        known = queue_pair_in(classified.text);
      [[fallthrough]];
    case LineType::kGid:
      draft_.place_evidence.read(classified);
      break;
    case LineType::kHeader:
      read_header(classified.text);
      break;
    case LineType::kOtherTable:
      progress_.other_table = true;
      break;
    case LineType::kLegacyFigure:
      read_legacy_figure(classified.text);
      break;
    case LineType::kJson:
      if (begun()) close();
      json_.emplace();
      draft_.line = file_.line;
      read_json(classified.text);
      break;
    case LineType::kCuda:
    case LineType::kDmabuf:
    case LineType::kOtherMemory:
      // Old releases set the GPU up after the banner, but all do before the addresses.
      if (ended || draft_.local != 0) close();
      draft_.place_evidence.read(classified);
      [[fallthrough]];
    case LineType::kCudaFreed:
      if (classified.type != LineType::kCudaFreed || begun())
        draft_.memory_evidence.read(classified);
      break;
    case LineType::kFatalError:
    case LineType::kPossibleError:
      read_error(classified);
      break;
    case LineType::kOther:
    case LineType::kIrrelevant:
    case LineType::kWarning:
      break;
  }
}

void LogStream::read_header(std::string_view text) {
  TableLayout layout;
  layout.extend(text);
  // If a person's text stands between two tables, the second may belong to another test.
  const bool remarks = !draft_.rows.empty() && file_.last_prose_line > progress_.last_row_line;
  if (progress_.other_table && !remarks) return;
  const auto latency = draft_.title ? draft_.title->latency() : draft_.latency;
  const bool next_command =
      !draft_.title && !draft_.rows.empty() &&
      std::ranges::any_of(file_.commands, [&](const LogFile::CandidateCommand& candidate) {
        return awaits_table(candidate, kUnset);
      });
  if (remarks || next_command ||
      (latency && layout.columns.size() > 2 && latency != layout.latency()))
    close();
  drop_partial();
  draft_.table = std::move(layout);
  progress_.table_ended = false;
  if (draft_.line == 0) draft_.line = file_.line;
  if (++progress_.headers == 2) refuse_mixed_tests();
}

/// Called when a test has a second header or a repeated size. Throws if those may belong to an
/// earlier, different test that has printed no table yet.
void LogStream::refuse_mixed_tests() const {
  if (!test_without_table_ || !draft_.title ||
      !are_different_tests(*test_without_table_, draft_.setup(file_.options).cell))
    return;
  throw InputError(file_.message_at(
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
void LogStream::read_legacy_figure(std::string_view text) {
  Facts& said = progress_.legacy_figures;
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
  std::vector<PrintedNumber> numbers;
  for (const char* key :
       latency ? std::vector{"best :", "worst :", "typical:"} : std::vector{"):", "average:"})
    numbers.push_back(read_printed_number(fact(said, key)).value_or(PrintedNumber()));
  if (const auto size = read_printed_number(fact(said, "size="))) {
    layout.columns.push_back(Column::kSize);
    numbers.push_back(*size);
  }
  add_row(std::move(numbers), true);
  close();
}

void LogStream::read_error(const ClassifiedLine& classified) {
  constexpr std::size_t kMaxErrorBytes = 300;
  const bool fatal = classified.type == LineType::kFatalError;
  if (progress_.table_ended && fatal) close();
  const bool remarks = !draft_.rows.empty() && draft_.error.empty() &&
                       file_.last_prose_line > progress_.last_row_line;
  if (!fatal && (progress_.table_ended || remarks || !begun())) return;
  if (draft_.line == 0) draft_.line = file_.line;
  if (draft_.error.size() > kMaxErrorBytes) return;
  const std::string_view text = classified.text.substr(0, kMaxErrorBytes);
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
  // An error from before the title belongs to this test, unless this test finished its table. Then
  // it is stored as a failed test of its own.
  std::string early = std::move(progress_.early_error);
  if (!progress_.table_ended && draft_.error.empty()) draft_.error = std::exchange(early, {});
  if (begun() && !(progress_.other_table && draft_.rows.empty())) store_test();
  if (!early.empty() && progress_.table_ended) {
    draft_ = {};
    draft_.line = progress_.early_line;
    draft_.error = std::move(early);
    progress_.chose_command = false;
    store_test();
  }
  draft_ = {};
  progress_ = {};
}

void LogStream::store_test() {
  if (!draft_.title && draft_.rows.empty() && draft_.error.empty()) return;
  choose_command();
  draft_.host = host_;
  const LogSetup setup = draft_.setup(file_.options);
  test_without_table_.reset();
  // A table that lacks its verb may yet turn out to be a copy of another.
  if (!setup.bare_table && (setup.cell[Axis::kOp] == kUnset || setup.cell[Axis::kKind] == kUnset)) {
    file_.orphan_output_error = file_.message_at(
        draft_.line, fmt::format("nothing says which test failed with \"{}\"; to store "
                                 "it, name it, as in --set op=write --set kind=bw",
                                 draft_.error));
    return;
  }
  const bool silent_server = setup.end == End::kServer && draft_.local != 0;
  if (draft_.rows.empty() && draft_.error.empty() && !silent_server)
    test_without_table_ = setup.cell;
  constexpr std::size_t kFewRows = 4096;  // shrinking copies the rows, so skip large tables
  if (draft_.rows.size() < kFewRows) draft_.rows.shrink_to_fit();
  const AxisValue failed_size =
      draft_.empty_size != kUnset ? draft_.empty_size : draft_.next_size(file_.options);
  file_.logs.tests.push_back({&*file_.logs.setups.insert(setup).first, &file_.name, draft_.line,
                              draft_.local, draft_.remote, std::move(draft_.rows),
                              std::move(draft_.error), failed_size});
}

}  // namespace rdmabench
