#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

struct hwloc_topology;

namespace rdmabench {

/// `0,2,4-7`, in the order given. Throws InputError.
std::vector<unsigned> parse_cpu_list(std::string_view text);

/// Where threads run and buffers live: near the NIC, unless the user names CPUs.
class Placement {
 public:
  /// `numa_node` is the NIC's, or -1. Throws InputError if this process may not use all of `cpus`.
  Placement(int numa_node, std::vector<unsigned> cpus);

  /// A CPU for each thread: whole cores near the NIC first, and those in `taken` last.
  /// CPUs repeat when there are too few.
  [[nodiscard]] std::vector<unsigned> choose_cpus(std::size_t threads,
                                                  const std::vector<unsigned>& taken) const;

  /// Whether the system allowed it.
  [[nodiscard]] bool pin_this_thread(unsigned cpu) const;
  /// Asks for pages on the NIC's node. Call before they are first touched.
  void bind_memory(const void* address, std::size_t bytes) const;

 private:
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> topology_;
  int numa_node_;
  std::vector<unsigned> ranked_;
};

}  // namespace rdmabench
