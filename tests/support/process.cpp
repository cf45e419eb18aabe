#include "support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <stdexcept>
#include <thread>

#include "system/file.hpp"

namespace rdmabench::test {

Words operator+(Words left, const Words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Scratch::Scratch() : directory_(std::filesystem::temp_directory_path() / "rdmabench-test-XXXXXX") {
  if (mkdtemp(directory_.data()) == nullptr)
    throw std::runtime_error("mkdtemp: " + errno_text(errno));
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
}

std::string Scratch::write(std::string_view name, std::string_view bytes) const {
  std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
  write_file(path(name), bytes);
  return path(name);
}

Process::Process(const Words& command) {
  // The user's own settings must not reach the program under test.
  Words words = Words{"env", "-u", "RDMABENCH_DB", "-u", "RDMABENCH_TOKEN"} + command;
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, files_.write("out", "").c_str(),
                                   O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, files_.write("err", "").c_str(),
                                   O_WRONLY, 0);
  // A test that was started in the background ignores SIGINT, and the child would inherit that.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  const int error = posix_spawnp(&pid_, "env", &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::runtime_error("posix_spawn: " + errno_text(error));
}

Process::~Process() {
  if (pid_ < 0) return;
  signal(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) const {
  if (pid_ > 0) kill(pid_, number);
}

std::string Process::out() const { return read_file(files_.path("out")); }
std::string Process::err() const { return read_file(files_.path("err")); }

bool Process::wait_for_stderr(std::string_view text, Nanoseconds timeout) const {
  return eventually([&] { return err().find(text) != std::string::npos; }, timeout);
}

CommandResult Process::wait() {
  int status = 0;
  if (!eventually([&] { return waitpid(pid_, &status, WNOHANG) == pid_; },
                  std::chrono::minutes(4))) {
    throw std::runtime_error("the program has not exited; its standard error so far:\n" + err());
  }
  pid_ = -1;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out(), err()};
}

bool eventually(const std::function<bool()>& condition, Nanoseconds timeout) {
  const auto begin = Clock::now();
  while (!condition()) {
    const Nanoseconds waited = Clock::now() - begin;
    if (waited > timeout) return false;
    std::this_thread::sleep_for(std::clamp<Nanoseconds>(waited / 8, std::chrono::milliseconds(2),
                                                        std::chrono::milliseconds(150)));
  }
  return true;
}

}  // namespace rdmabench::test
