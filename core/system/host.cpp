#include "system/host.hpp"

#include <sys/resource.h>
#include <sys/utsname.h>

#include <atomic>
#include <charconv>
#include <csignal>
#include <filesystem>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "system/file.hpp"

namespace rdmabench {
namespace {

std::atomic<int> caught_signal = 0;

void note_signal(int signal) { caught_signal = signal; }

utsname kernel_names() {
  utsname names{};
  uname(&names);
  return names;
}

/// The value of the first `name: value` or `name value` line.
std::string proc_field(const std::string& path, std::string_view name) {
  for (const std::string& line : split(read_attribute(path).value_or(""), '\n')) {
    if (line.starts_with(name))
      return line.substr(std::min(line.find_first_not_of(" \t:", name.size()), line.size()));
  }
  return "";
}

std::optional<std::uint64_t> leading_number(const std::string& text) {
  std::uint64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value == 0 ? std::nullopt : std::optional(value);
}

double seconds_in(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

std::string host_name() { return kernel_names().nodename; }

std::string boot_id() {
  return read_attribute("/proc/sys/kernel/random/boot_id").value_or(host_name());
}

std::string own_program_path() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

Facts host_facts() {
  Facts facts{{"host", host_name()},
              {"kernel", kernel_names().release},
              {"version", std::string(kVersion)}};
  if (auto cpu = proc_field("/proc/cpuinfo", "model name"); !cpu.empty()) facts["cpu"] = cpu;
  return facts;
}

std::optional<std::uint64_t> available_memory() {
  const auto kibibytes = leading_number(proc_field("/proc/meminfo", "MemAvailable"));
  auto group = leading_number(read_attribute("/sys/fs/cgroup/memory.max").value_or(""));
  if (group)
    *group -= std::min(
        *group, leading_number(proc_field("/sys/fs/cgroup/memory.stat", "anon ")).value_or(0));
  return kibibytes ? std::min(*kibibytes * 1024, group.value_or(UINT64_MAX)) : group;
}

CpuTime cpu_time_of_this_thread() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return {seconds_in(usage.ru_utime), seconds_in(usage.ru_stime)};
}

void raise_resource_limits() {
  for (const auto resource : {RLIMIT_MEMLOCK, RLIMIT_NOFILE}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = note_signal;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // nohup still works
}

int stop_signal() { return caught_signal; }

void check_for_stop_signal() {
  if (caught_signal != 0) throw Interrupted();
}

}  // namespace rdmabench
