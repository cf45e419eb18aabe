#pragma once

#include <sys/types.h>

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "system/file.hpp"

/// Runs other programs. No shell is involved, so every word reaches the program as it is.
namespace rdmabench {

// NOLINTBEGIN(readability-redundant-member-init): without {} GCC warns of each field left out
struct ProcessOptions {
  std::string input{};                               ///< all of its standard input
  std::map<std::string, std::string> environment{};  ///< added to this process's environment
  Nanoseconds timeout = std::chrono::seconds(30);
};
// NOLINTEND(readability-redundant-member-init)

struct ProcessResult {
  enum class Ending { kExited, kNotInstalled, kNotStarted, kTimedOut };

  Ending ending = Ending::kExited;
  int status = 0;  ///< as a shell gives it: 127 if not installed, 128 and more for a signal
  std::string out;
  std::string err;
  /// Empty for status 0. Otherwise one line that says why the program did not start, or how it
  /// ended and the last line of its standard error.
  std::string error;

  [[nodiscard]] bool ok() const { return error.empty(); }
};

/// Runs `words[0]`, found on PATH, until it exits or times out. Throws Interrupted on a stop
/// signal.
ProcessResult run_process(const std::vector<std::string>& words,
                          const ProcessOptions& options = {});

/// A program that runs in the background. The destructor kills it if it is still running.
class Subprocess {
 public:
  /// A `detached` program has its own session: the terminal's Ctrl-C does not reach it, it cannot
  /// prompt, and signal() reaches its children too. If the program cannot start, nothing is thrown:
  /// ended() is true at once, and result() says why.
  explicit Subprocess(const std::vector<std::string>& words,
                      const std::map<std::string, std::string>& environment = {},
                      bool detached = false);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  /// Queues bytes for its standard input.
  void send(std::string_view bytes) { unsent_ += bytes; }
  /// Closes its standard input once the queue is empty.
  void close_input() { closing_ = true; }
  /// Writes queued input, reads output, and notices an exit. Waits at most `timeout` for any of
  /// them.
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
  std::size_t sent_ = 0;  ///< bytes of `unsent_` already written; it is cleared once all are
  bool closing_ = false;
  ProcessResult result_;
};

/// The last line that is not blank, made printable.
std::string last_line(std::string_view text);

}  // namespace rdmabench
