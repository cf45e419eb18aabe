#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace rdmabench::test {

using Words = std::vector<std::string>;

Words operator+(Words left, const Words& right);

/// A temporary directory, removed with all that is in it.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] std::string path(std::string_view name) const {
    return directory_ + "/" + std::string(name);
  }
  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view bytes) const;

 private:
  std::string directory_;
};

struct CommandResult {
  int status = -1;  ///< as in a shell: 128 + N if signal N killed it
  std::string out;
  std::string err;
};

/// A program that runs beside the test, and is killed if it outlives it. Leading words of the form
/// NAME=VALUE set its environment.
class Process {
 public:
  explicit Process(const Words& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  void signal(int number) const;
  [[nodiscard]] std::string out() const;
  [[nodiscard]] std::string err() const;
  /// Returns whether this text appears on standard error within `timeout`.
  [[nodiscard]] bool wait_for_stderr(std::string_view text,
                                     Nanoseconds timeout = std::chrono::seconds(60)) const;
  /// Waits for it to exit. Throws if that takes more than a few minutes.
  CommandResult wait();

 private:
  Scratch files_;
  pid_t pid_ = -1;
};

inline CommandResult execute(const Words& command) { return Process(command).wait(); }

/// Polls `condition`, and returns whether it becomes true within `timeout`.
bool eventually(const std::function<bool()>& condition,
                Nanoseconds timeout = std::chrono::seconds(60));

}  // namespace rdmabench::test
