#include "fleet/rails.hpp"

#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <array>
#include <memory>

#include "base/errors.hpp"
#include "system/network.hpp"

namespace rdmabench {

std::pair<std::string, std::string> option_for_rail(const std::string& rail) {
  if (if_nametoindex(rail.c_str()) == 0) return {"device", rail};
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw CannotRun("getifaddrs: " + errno_text(errno));
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  for (const sa_family_t family : std::array<sa_family_t, 2>{AF_INET, AF_INET6}) {
    for (const ifaddrs* at = first; at != nullptr; at = at->ifa_next) {
      if (at->ifa_name != rail || at->ifa_addr == nullptr || at->ifa_addr->sa_family != family)
        continue;
      if (const Address address(at->ifa_addr); !address.link_local())
        return {"source", address.host()};
    }
  }
  throw CannotRun(fmt::format(
      "the interface {} has no IP address; give it one, or name the rail by its RDMA device",
      rail));
}

}  // namespace rdmabench
