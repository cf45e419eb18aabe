#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/perftest/command_line.hpp"

/// What single lines of a perftest log say. They come from LogLines.
namespace rdmabench {

enum class LineType {
  kOther,
  kIrrelevant,  ///< perftest's own, and of no consequence
  kWarning,     ///< noise too, unless it is a logger's level before a row
  kSeparator,
  kWaiting,       ///< a server starts
  kWaitingForCm,  ///< a server says so again, after its banner
  kTitle,
  kBanner,
  kLocalAddress,
  kRemoteAddress,
  kHeader,
  kOtherTable,    ///< the halves of --report-both, or the flow-steering test
  kLegacyFigure,  ///< a figure of the old rdma_bw or rdma_lat
  kJson,
  kCuda,
  kDmabuf,
  kOtherMemory,
  kCudaFreed,
  kFatalError,     ///< ends a test, wherever it stands
  kPossibleError,  ///< may be anyone's; only within a test is it perftest's
};

struct ClassifiedLine {
  LineType type = LineType::kOther;
  std::string_view prefix;  ///< what a launcher or a mail program has put in front
  std::string_view text;
};

/// By the first phrase of perftest's in the line.
ClassifiedLine classify(std::string_view line);

/// The lines of a test that a web page has run into one, or nothing if this is not such a line.
std::vector<std::string_view> split_joined_lines(std::string_view line);

/// Whether this is a prompt with a command after which earlier command lines no longer apply.
bool starts_another_command(std::string_view line);

/// The same for all lines of one process, and different for others: the prefix's words, without
/// times, line numbers and the name of the channel.
std::string stream_key(std::string_view prefix);

/// `op`, `kind` and `bidirectional`, if the text starts with a title such as `Send BW Test`.
std::optional<Cell> read_title(std::string_view text);

/// Adds the `key : value` pairs of a banner line.
void read_banner(std::string_view text, Facts& banner);

struct LoggedCommand {
  PerftestCommand command;
  std::string key;       ///< of all that stands before it, the prompt too
  bool looped = false;   ///< it may stand for several tests
  bool complete = true;  ///< no shell variable can hide a flag
  bool in_background = false;
};

std::vector<LoggedCommand> read_commands(std::string_view line);

}  // namespace rdmabench
