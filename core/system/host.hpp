#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/result.hpp"

namespace rdmabench {

std::string host_name();
/// Identifies the running kernel. Two processes on one machine get the same id, even in different
/// containers.
std::string boot_id();

/// The path of the running executable; empty if /proc is not mounted.
std::string own_program_path();

/// The facts `host`, `kernel`, `cpu` and `version` (of rdmabench).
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

/// After this call the first SIGINT, SIGTERM or SIGHUP is only recorded, for stop_signal(). The
/// same signal a second time kills the process.
void catch_stop_signals();
/// The signal that asked us to stop, or 0.
int stop_signal();
/// Throws Interrupted if a stop signal has arrived.
void check_for_stop_signal();

}  // namespace rdmabench
