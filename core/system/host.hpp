#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/result.hpp"

namespace rdmabench {

std::string host_name();
/// The same for two processes, even in different containers, only if they share a kernel.
std::string boot_id();

/// The file of the running program; empty if /proc is not mounted.
std::string own_program_path();

/// `host`, `kernel`, `cpu` and `version`.
Facts host_facts();

/// Bytes that can be allocated without swapping, within this process's control group.
std::optional<std::uint64_t> available_memory();

struct CpuTime {
  double user = 0;  ///< seconds
  double system = 0;
};

CpuTime cpu_time_of_this_thread();

/// Raises the soft limits on locked memory and open files to the hard ones.
void raise_resource_limits();

/// From here on SIGINT, SIGTERM and SIGHUP only leave a mark; a second one kills.
void catch_stop_signals();
/// The signal that asked us to stop, or 0.
int stop_signal();
/// Throws Interrupted if one did.
void check_for_stop_signal();

}  // namespace rdmabench
