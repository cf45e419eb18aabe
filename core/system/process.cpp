#include "system/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "system/host.hpp"

namespace rdmabench {
namespace {

using Ending = ProcessResult::Ending;

constexpr int kStatusBySignal = 128;
constexpr Nanoseconds kStopSignalPollInterval = std::chrono::milliseconds(50);

struct Pipe {
  FileDescriptor reader;
  FileDescriptor writer;
};

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw CannotRun("pipe: " + errno_text(errno));
  return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& added) {
  std::vector<std::string> entries;
  for (char** at = environ; *at != nullptr; ++at) {
    const std::string entry = *at;
    if (!added.contains(entry.substr(0, entry.find('=')))) entries.push_back(entry);
  }
  for (const auto& [name, value] : added) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

/// Returns 0, or the errno if the program could not start.
int spawn(pid_t& pid, std::vector<std::string> words, std::vector<std::string> environment,
          const std::array<int, 3>& streams, bool detached) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int target = STDIN_FILENO;
  for (const int fd : streams) posix_spawn_file_actions_adddup2(&actions, fd, target++);
  // We ignore SIGPIPE, and the program would inherit that.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(
      &attributes, static_cast<short>(POSIX_SPAWN_SETSIGDEF | (detached ? POSIX_SPAWN_SETSID : 0)));
  const int error = posix_spawnp(&pid, words[0].c_str(), &actions, &attributes,
                                 pointers_to(words).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

/// Reads at most 1 MiB at a time, so that a program that writes without pause still times out.
void read_available(FileDescriptor& from, std::string& into) {
  std::array<char, 16384> block{};
  for (int blocks = 0; from && blocks < 64; ++blocks) {
    const ssize_t count = read(from.get(), block.data(), block.size());
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (count > 0) into.append(block.data(), static_cast<std::size_t>(count));
    if (count <= 0) from = FileDescriptor();
  }
}

}  // namespace

std::string last_line(std::string_view text) {
  text = trimmed(text);
  return printable(to_utf8(trimmed(text.substr(text.rfind('\n') + 1))));
}

Subprocess::Subprocess(const std::vector<std::string>& words,
                       const std::map<std::string, std::string>& environment, bool detached)
    : name_(printable(words.at(0))), detached_(detached) {
  Pipe in = make_pipe();
  Pipe out = make_pipe();
  Pipe err = make_pipe();
  const int error = spawn(pid_, words, environment_with(environment),
                          {in.reader.get(), out.writer.get(), err.writer.get()}, detached);
  if (error != 0) {
    const bool absent = error == ENOENT;
    pid_ = -1;
    result_.ending = absent ? Ending::kNotInstalled : Ending::kNotStarted;
    result_.status = absent ? 127 : 126;
    result_.error = absent ? name_ + " is not installed, or not on PATH"
                           : fmt::format("cannot start {}: {}", name_, errno_text(error));
    return;
  }
  input_ = std::move(in.writer);
  outputs_ = {std::move(out.reader), std::move(err.reader)};
  for (const int fd : {input_.get(), outputs_[0].get(), outputs_[1].get()}) make_nonblocking(fd);
}

Subprocess::~Subprocess() {
  signal(SIGKILL);
  // A program that is stuck in a driver survives SIGKILL, so do not wait for it for ever.
  const auto deadline = Clock::now() + std::chrono::seconds(2);
  while (pid_ > 0 && waitpid(pid_, nullptr, WNOHANG) == 0 && Clock::now() < deadline)
    poll(nullptr, 0, 1);
}

void Subprocess::signal(int number) const {
  if (pid_ > 0) kill(detached_ ? -pid_ : pid_, number);
}

void Subprocess::write_some() {
  if (input_ && !unsent_.empty()) {
    // A program that has stopped reading must not end us with SIGPIPE.
    sigset_t broken_pipe;
    sigset_t before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    const ssize_t count = write(input_.get(), unsent_.data() + sent_, unsent_.size() - sent_);
    if (count < 0 && errno == EPIPE) input_ = FileDescriptor();
    const timespec at_once{};
    sigtimedwait(&broken_pipe, nullptr, &at_once);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (count > 0) sent_ += static_cast<std::size_t>(count);
    if (sent_ == unsent_.size()) unsent_.erase(0, std::exchange(sent_, 0));
  }
  if (closing_ && unsent_.empty()) input_ = FileDescriptor();
}

void Subprocess::pump(Nanoseconds timeout) {
  if (ended()) return;
  write_some();
  std::array<pollfd, 3> watched{{{unsent_.empty() ? -1 : input_.get(), POLLOUT, 0},
                                 {outputs_[0].get(), POLLIN, 0},
                                 {outputs_[1].get(), POLLIN, 0}}};
  // A program that has closed its outputs is about to exit, and poll would not wake us for that.
  if (!outputs_[0] && !outputs_[1])
    timeout = std::min<Nanoseconds>(timeout, std::chrono::milliseconds(2));
  poll(watched.data(), watched.size(),
       static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(timeout).count()));
  reap();
}

/// Detects the exit with waitpid and not by end of file, since a grandchild may hold the pipes
/// open.
void Subprocess::reap() {
  int status = 0;
  const bool gone = waitpid(pid_, &status, WNOHANG) != 0;
  read_available(outputs_[0], result_.out);
  read_available(outputs_[1], result_.err);
  if (!gone) return;
  pid_ = -1;
  result_.status = WIFEXITED(status) ? WEXITSTATUS(status) : kStatusBySignal + WTERMSIG(status);
  if (result_.status == 0) return;
  result_.error = WIFEXITED(status)
                      ? fmt::format("{} ended with status {}", name_, result_.status)
                      : fmt::format("{} was killed by signal {}", name_, WTERMSIG(status));
  if (const std::string said = last_line(result_.err); !said.empty()) result_.error += ": " + said;
}

std::optional<std::string> Subprocess::take_line() {
  const auto end = result_.out.find('\n');
  if (end == std::string::npos) return std::nullopt;
  std::string line = result_.out.substr(0, end);
  result_.out.erase(0, end + 1);
  return line;
}

ProcessResult run_process(const std::vector<std::string>& words, const ProcessOptions& options) {
  Subprocess process(words, options.environment);
  process.send(options.input);
  process.close_input();
  const auto deadline = Clock::now() + options.timeout;
  while (!process.ended() && Clock::now() < deadline) {
    process.pump(kStopSignalPollInterval);
    check_for_stop_signal();
  }
  ProcessResult result = process.result();
  if (!process.ended()) {
    result.ending = Ending::kTimedOut;
    result.status = kStatusBySignal + SIGKILL;
    result.error = fmt::format("{} did not finish within {}", printable(words[0]),
                               format_duration(options.timeout));
  }
  return result;
}

}  // namespace rdmabench
