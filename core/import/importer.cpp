#include "import/importer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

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
  // Other JSON may be perftest's --out_json, or a log that Docker or Ansible has wrapped.
  return named && !says("test_info") && !says("bw test") && !says("latency test") &&
         !says("#bytes");
}

/// The program that unpacks a file that starts like this, if it is compressed.
std::optional<std::string_view> decompressor_for(std::string_view head) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kMagic{
      {{"\x1F\x8B", "zcat"},
       {"\xFD"
        "7zXZ",
        "xzcat"},
       {"\x28\xB5\x2F\xFD", "zstdcat"},
       {"BZh9", "bzcat"}}};
  for (const auto& [magic, program] : kMagic) {
    if (head.starts_with(magic)) return program;
  }
  return std::nullopt;
}

bool looks_like_a_csv_export(std::string_view head) {
  std::string start = lowered(to_utf8(head.substr(0, 64)));
  std::erase(start, '"');
  return start.size() > 4 && start.starts_with("run") && start.substr(4).starts_with("started");
}

/// A file whose first piece has been read, and where its results go.
struct IncomingFile {
  const std::string& name;
  std::string_view head;
  bool named;
  const ImportOptions& options;
  const ExportSink& rows;
  PerftestLogs& logs;
};

/// Reads one file of one format.
struct FileReader {
  std::function<void(std::string_view piece)> feed;
  /// Returns why the file holds no results, or an empty string.
  std::function<std::string()> finish;
};

/// For a file that rdmabench wrote, but that `import` does not read.
FileReader advice_to_export(const IncomingFile& file, std::string_view what_it_is) {
  std::string advice = fmt::format("{}:1: {}; import what `rdmabench export --format jsonl` writes",
                                   file.name, what_it_is);
  return {[](std::string_view /*piece*/) {}, [advice = std::move(advice)] { return advice; }};
}

std::optional<FileReader> open_compressed(const IncomingFile& file) {
  const auto program = decompressor_for(file.head);
  if (!program) return std::nullopt;
  throw InputError(fmt::format("{}: this is compressed; use: {} {} | rdmabench import -", file.name,
                               *program, shell_quoted(file.name)));
}

std::optional<FileReader> open_database(const IncomingFile& file) {
  if (!file.head.starts_with("SQLite format 3")) return std::nullopt;
  return advice_to_export(file, "this is a database");
}

std::optional<FileReader> open_csv_export(const IncomingFile& file) {
  if (!looks_like_a_csv_export(file.head)) return std::nullopt;
  return advice_to_export(file, "a CSV export lacks the repetitions and environments");
}

std::optional<FileReader> open_export(const IncomingFile& file) {
  if (!looks_like_an_export(file.head, file.named)) return std::nullopt;
  const auto reader = std::make_shared<ExportReader>(file.options, file.name, file.rows);
  return FileReader{[reader](std::string_view piece) { reader->feed(piece); },
                    [reader] {
                      reader->finish();
                      return std::string();
                    }};
}

std::optional<FileReader> open_perftest_log(const IncomingFile& file) {
  const auto reader = std::make_shared<LogReader>(file.options, file.logs, file.name);
  return FileReader{[reader](std::string_view piece) { reader->feed(piece); },
                    [reader] { return reader->finish(); }};
}

/// Each returns a reader if the file has its format, and the first that does is used. perftest's
/// output can stand anywhere in any text, so that format takes whatever is left, and comes last.
constexpr std::array kImportFormats{open_compressed, open_database, open_csv_export, open_export,
                                    open_perftest_log};

}  // namespace

std::string Importer::read(const std::string& name, const Source& source, bool named) {
  std::optional<FileReader> reader;
  source([&](std::string_view piece) {
    for (const auto open : kImportFormats) {
      if (!reader) reader = open({name, piece, named, options_, rows_, logs_});
    }
    if (reader) reader->feed(piece);
  });
  return reader ? reader->finish() : "";
}

}  // namespace rdmabench
