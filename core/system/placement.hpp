#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

struct hwloc_topology;

namespace rdmabench {

/// Parses a list such as `0,2,4-7`, and keeps its order. Throws InputError.
std::vector<unsigned> parse_cpu_list(std::string_view text);

/// Where threads run and buffers live: near the NIC, unless the user names CPUs.
class Placement {
 public:
  /// `numa_node` is the NIC's, or -1. Throws InputError if this process may not use all of `cpus`.
  Placement(int numa_node, std::vector<unsigned> cpus);

  /// Picks a CPU for each thread: separate cores on the NIC's NUMA node first, and `taken` CPUs
  /// last. CPUs repeat when there are too few.
  [[nodiscard]] std::vector<unsigned> choose_cpus(std::size_t threads,
                                                  const std::vector<unsigned>& taken) const;

  /// Returns false if the system refused.
  [[nodiscard]] bool pin_this_thread(unsigned cpu) const;
  /// Binds the range to the NIC's NUMA node. Call it before the pages are first touched.
  void bind_memory(const void* address, std::size_t bytes) const;

 private:
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> topology_;
  int numa_node_;
  std::vector<unsigned> ranked_;
};

}  // namespace rdmabench
