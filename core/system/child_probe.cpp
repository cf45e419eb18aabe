#include "system/child_probe.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

#include "base/errors.hpp"
#include "system/driver_answers.hpp"
#include "system/network.hpp"

namespace rdmabench {
namespace {

/// The key of the child's last line. Its value is the message of the exception, if one was thrown.
constexpr const char* kFinishedKey = "ended";

}  // namespace

ChildProbe::ChildProbe(const std::function<void(const Report&)>& work) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw CannotRun("pipe: " + errno_text(errno));
  pipe_ = FileDescriptor(ends[0]);
  const FileDescriptor writing(ends[1]);
  child_ = fork();
  if (child_ < 0) throw CannotRun("fork: " + errno_text(errno));
  if (child_ > 0) return;

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Let go of standard output. Otherwise a child that is stuck in a driver would hold the pipe
  // open, and whatever reads our output would wait for ever.
  dup2(STDERR_FILENO, STDOUT_FILENO);
  const Report report = [&](const Facts& answers) {
    dprintf(writing.get(), "%s", answers_text(answers).c_str());
  };
  std::string thrown;
  try {
    work(report);
  } catch (const std::exception& error) {
    thrown = error.what();
  }
  report({{kFinishedKey, thrown}});
  _exit(0);
}

ChildProbe::~ChildProbe() {
  kill(child_, SIGKILL);
  // A child in uninterruptible sleep inside a driver survives SIGKILL, so wait only briefly.
  for (int tries = 0; tries < 100 && waitpid(child_, nullptr, WNOHANG) == 0; ++tries) usleep(1000);
}

ChildProbe::Result ChildProbe::finish(Nanoseconds timeout) {
  std::string text;
  std::array<char, 4096> block{};
  std::string error = "no answer in " + format_duration(timeout);
  const auto left = [&] { return std::max(started_ + timeout - Clock::now(), Nanoseconds()); };
  for (;;) {
    if (!wait_until_ready(pipe_.get(), POLLIN, left())) {
      if (left().count() == 0) break;
      continue;
    }
    const ssize_t count = read(pipe_.get(), block.data(), block.size());
    if (count <= 0) {
      error = "the child process that called the driver crashed";
      break;
    }
    text.append(block.data(), static_cast<std::size_t>(count));
    if (text.ends_with('\n') && parse_answers(text).contains(kFinishedKey)) break;
  }
  Facts answers = parse_answers(text);
  if (const auto ended = answers.extract(kFinishedKey)) error = ended.mapped();
  return {answers, error};
}

}  // namespace rdmabench
