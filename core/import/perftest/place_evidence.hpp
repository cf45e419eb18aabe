#pragma once

#include <set>
#include <string>

#include "import/perftest/log_phrases.hpp"
#include "model/place.hpp"

namespace rdmabench {

/// What the lines of a test say about where it ran.
class PlaceEvidence {
 public:
  /// Takes the lines with the addresses, and those about the GPU.
  void read(const ClassifiedLine& classified);
  void merge_gpu(const PlaceEvidence& more);

  /// `logger` is the end that printed the lines.
  void add_addresses(End logger, Place& place) const;
  void add_gpu(End owner, Place& place) const;
  [[nodiscard]] std::string gpu_model() const { return fact(gpu_, place::kGpuModel); }

 private:
  struct PortAddresses {
    std::set<std::string> gids;
    std::set<std::string> lids;
  };

  void read_gpu_line(std::string_view text);

  PortAddresses local_;
  PortAddresses remote_;
  bool after_remote_ = false;  ///< a GID belongs to the address on the line before it
  Facts gpu_;
  Facts buses_;  ///< of all the node's GPUs, by index
};

/// The NIC, host and GPU that a command names for its own end, and a client's name for its server.
Place place_of_command(const LoggedCommand& logged);

}  // namespace rdmabench
