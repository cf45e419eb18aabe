#pragma once

#include <sys/types.h>

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "system/file.hpp"

/// Other programs. No shell is involved, so every word reaches the program as it is.
namespace rdmabench {

// NOLINTBEGIN(readability-redundant-member-init): without {} GCC warns of each field left out
struct ProcessOptions {
  std::string input{};                               ///< standard input, which then ends
  std::map<std::string, std::string> environment{};  ///< added to ours
  Nanoseconds timeout = std::chrono::seconds(30);
};
// NOLINTEND(readability-redundant-member-init)

struct ProcessResult {
  enum class Ending { kExited, kNotInstalled, kNotStarted, kTimedOut };

  Ending ending = Ending::kExited;
  int status = 0;  ///< as a shell gives it: 127 if not installed, 128 and more for a signal
  std::string out;
  std::string err;
  /// Empty for status 0. Else one line: "kubectl is not installed, or not on PATH", or how it ended
  /// and the last thing that it said.
  std::string error;

  [[nodiscard]] bool ok() const { return error.empty(); }
};

/// Runs `words[0]`, found on PATH, to its end or the timeout. Throws Interrupted on a stop signal.
ProcessResult run_process(const std::vector<std::string>& words,
                          const ProcessOptions& options = {});

/// A program that runs beside us, and is killed if it outlives this object.
class Subprocess {
 public:
  /// A `detached` one has its own session: the terminal's Ctrl-C does not reach it, it cannot
  /// prompt, and signals go to its children too. One that cannot start has simply ended.
  explicit Subprocess(const std::vector<std::string>& words,
                      const std::map<std::string, std::string>& environment = {},
                      bool detached = false);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  /// Queues bytes for its standard input.
  void send(std::string_view bytes) { unsent_ += bytes; }
  /// Ends its standard input once the queue is empty.
  void close_input() { closing_ = true; }
  /// Moves bytes both ways, waiting at most this long for something to happen.
  void pump(Nanoseconds timeout);
  /// Removes the next whole line from its output, and returns it without the line end.
  std::optional<std::string> take_line();
  void signal(int number) const;

  /// Whether `pump` has seen it end, and has read what it wrote.
  [[nodiscard]] bool ended() const { return pid_ < 0; }
  [[nodiscard]] const ProcessResult& result() const { return result_; }

 private:
  void write_some();
  void reap();

  std::string name_;
  bool detached_;
  pid_t pid_ = -1;
  FileDescriptor input_;
  std::array<FileDescriptor, 2> outputs_;
  std::string unsent_;
  std::size_t sent_ = 0;  ///< of `unsent_`, which is emptied only when all of it has gone
  bool closing_ = false;
  ProcessResult result_;
};

/// The last line that is not blank, made printable.
std::string last_line(std::string_view text);

}  // namespace rdmabench
