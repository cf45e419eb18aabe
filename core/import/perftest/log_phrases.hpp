#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/perftest/command_line.hpp"

/// Recognises single lines of a perftest log, after LogLines has cleaned them.
namespace rdmabench {

enum class LineType {
  kOther,
  kIrrelevant,  ///< printed by perftest, but of no use to us
  kWarning,     ///< ignored, unless it is a logger's prefix before a row
  kSeparator,
  kWaiting,       ///< a server starts
  kWaitingForCm,  ///< with -R, a server says it again after its banner
  kTitle,
  kBanner,
  kLocalAddress,
  kRemoteAddress,
  kGid,
  kHeader,
  kOtherTable,    ///< the halves of --report-both, or the flow-steering test
  kLegacyFigure,  ///< a figure of the old rdma_bw or rdma_lat
  kJson,
  kCuda,
  kDmabuf,
  kOtherMemory,
  kCudaFreed,
  kFatalError,     ///< one of perftest's errors, which ends the test
  kPossibleError,  ///< such as "Failed to"; counts only inside a test
};

struct ClassifiedLine {
  LineType type = LineType::kOther;
  std::string_view prefix;  ///< added by a launcher, logger or mail program
  std::string_view text;
};

/// The first phrase of perftest's in the line decides its type. What stands before it is the
/// prefix.
ClassifiedLine classify(std::string_view line);

/// Whether a person has quoted the phrase, as in "If you get `Couldn't allocate MR`, load the
/// module". `own_prefix` means that perftest's lines have had this prefix before.
bool is_quotation(const ClassifiedLine& classified, bool own_prefix);

/// The word that follows `key` and any spaces or colons.
std::string_view word_following(std::string_view text, std::string_view key);

/// A log pasted into a web page may lose its line ends. Returns the original lines, or nothing if
/// this line is not a whole test.
std::vector<std::string_view> split_joined_lines(std::string_view line);

/// Whether this is a shell prompt with some other command, so that the output after it does not
/// belong to the perftest commands before it.
bool starts_another_command(std::string_view line);

/// Identifies the process that printed a line, where several are interleaved. It is the prefix
/// without what changes from line to line: times, line numbers, and words such as `stderr`.
std::string stream_key(std::string_view prefix);

/// `op`, `kind` and `bidirectional`, if the text starts with a title such as `Send BW Test`.
std::optional<Cell> read_title(std::string_view text);

/// Adds the `key : value` pairs of a banner line.
void read_banner(std::string_view text, Facts& banner);

struct LoggedCommand {
  PerftestCommand command;
  std::string key;       ///< the stream_key of the prefix and the prompt
  bool looped = false;   ///< in a shell loop, so it may have run several tests
  bool complete = true;  ///< all its flags are known; none can be in a variable
  bool in_background = false;
  std::string host;          ///< where it ran, if the prompt or a launcher says
  std::string visible_gpus;  ///< the value of CUDA_VISIBLE_DEVICES or its like, if the line sets it
};

std::vector<LoggedCommand> read_commands(std::string_view line);

}  // namespace rdmabench
