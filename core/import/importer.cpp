#include "import/importer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "import/perftest/log_reader.hpp"

namespace rdmabench {
namespace {

bool looks_like_an_export(std::string_view head, bool named) {
  const std::string text = lowered(to_utf8(head));
  std::string_view rest = trimmed(text);
  while (rest.starts_with('#') || rest.starts_with("//"))
    rest = trimmed(rest.substr(std::min(rest.find_first_of("\r\n"), rest.size())));
  if (rest.starts_with('[')) rest = trimmed(rest.substr(1));
  if (!rest.starts_with('{')) return false;
  const auto says = [&](std::string_view words) { return text.find(words) != std::string::npos; };
  if (says(R"("started")") && says(R"("op")")) return true;
  // Docker and Ansible wrap logs in JSON.
  return named && !says("test_info") && !says("bw test") && !says("latency test") &&
         !says("#bytes");
}

void refuse_archives(std::string_view head, const std::string& name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kMagic{
      {{"\x1F\x8B", "zcat"},
       {"\xFD"
        "7zXZ",
        "xzcat"},
       {"\x28\xB5\x2F\xFD", "zstdcat"},
       {"BZh9", "bzcat"}}};
  for (const auto& [magic, program] : kMagic) {
    if (head.starts_with(magic)) {
      throw InputError(fmt::format("{}: this is compressed; use: {} {} | rdmabench import -", name,
                                   program, shell_quoted(name)));
    }
  }
}

/// Ours, but not what `import` reads.
std::string own_format_advice(std::string_view head, const std::string& name) {
  std::string start = lowered(to_utf8(head.substr(0, 64)));
  std::erase(start, '"');
  const bool csv =
      start.size() > 4 && start.starts_with("run") && start.substr(4).starts_with("started");
  if (!csv && !head.starts_with("SQLite format 3")) return "";
  return fmt::format(
      "{}:1: {}; import what `rdmabench export --format jsonl` writes", name,
      csv ? "a CSV export lacks the repetitions and environments" : "this is a database");
}

}  // namespace

std::string Importer::read(const std::string& name, const Source& source, bool named) {
  std::optional<LogReader> log;
  std::optional<std::string> rows;
  std::string advice;
  source([&](std::string_view piece) {
    if (!log && !rows && advice.empty()) {
      refuse_archives(piece, name);
      advice = own_format_advice(piece, name);
      if (!advice.empty()) return;
      if (looks_like_an_export(piece, named)) {
        rows.emplace();
      } else {
        log.emplace(options_, logs_, name);
      }
    }
    if (log) log->feed(piece);
    if (rows) *rows += piece;
  });
  if (rows) exports_.read(*rows, name);
  for (std::string& warning : exports_.take_warnings()) logs_.note(std::move(warning));
  return log ? log->finish() : advice;
}

}  // namespace rdmabench
