#pragma once

#include <string>
#include <utility>

namespace rdmabench {

/// The option that selects a rail on this node, with its value: `device` if the rail names an RDMA
/// device, or `source` if it names a network interface. Interfaces are for pods, where they have
/// the same names on every node and the devices of virtual functions do not. Throws CannotRun for
/// an interface without an address.
std::pair<std::string, std::string> option_for_rail(const std::string& rail);

}  // namespace rdmabench
