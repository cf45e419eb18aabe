#include "system/pci.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.hpp"

namespace rdmabench {
namespace {

bool only_pci_digits(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef:.") == std::string_view::npos;
}

bool is_function_name(std::string_view name) {
  return name.size() >= 12 && only_pci_digits(name) && name[name.size() - 2] == '.';
}

bool is_host_bridge_name(std::string_view name) {
  return name.size() >= 10 && name.starts_with("pci") && only_pci_digits(name.substr(3));
}

/// Reads a speed such as `16.0 GT/s PCIe` and a width such as `16`. A link that is down or hidden
/// has `Unknown`, and 0 or 255 lanes.
std::optional<PcieLink> read_link(SystemTree& tree, const std::string& prefix) {
  constexpr std::array kGigatransfersByGeneration{2, 5, 8, 16, 32, 64};
  const auto* speed = std::ranges::find(
      kGigatransfersByGeneration, leading_integer(tree.text(prefix + "_link_speed")).value_or(0));
  const std::int64_t lanes = leading_integer(tree.text(prefix + "_link_width")).value_or(0);
  if (speed == kGigatransfersByGeneration.end() || lanes < 1 || lanes > 32) return std::nullopt;
  return PcieLink{static_cast<int>(speed - kGigatransfersByGeneration.begin()) + 1,
                  static_cast<int>(lanes)};
}

/// Finds a GPU's BAR1 by its size, because its line in `resource` depends on whether BAR0 is
/// 64-bit.
std::uint64_t read_largest_bar(SystemTree& tree, const std::string& directory) {
  constexpr std::size_t kBars = 6;
  std::vector<std::string> lines = split(tree.text(directory + "/resource"), '\n');
  lines.resize(kBars);
  std::uint64_t largest = 0;
  for (const std::string& line : lines) {
    const std::int64_t first = leading_integer(line, 16).value_or(0);
    const std::int64_t last = leading_integer(line.substr(line.find(' ') + 1), 16).value_or(0);
    if (first >= 0 && last > first)
      largest = std::max(largest, static_cast<std::uint64_t>(last - first) + 1);
  }
  return largest;
}

PciFunction read_function(SystemTree& tree, const std::string& directory) {
  PciFunction function;
  function.vendor =
      static_cast<unsigned>(leading_integer(tree.text(directory + "/vendor"), 16).value_or(0));
  function.device =
      static_cast<unsigned>(leading_integer(tree.text(directory + "/device"), 16).value_or(0));
  function.driver = tree.link_name(directory + "/driver");
  function.numa_node =
      static_cast<int>(leading_integer(tree.text(directory + "/numa_node")).value_or(-1));
  function.iommu_group = tree.link_name(directory + "/iommu_group");
  function.iommu_type = tree.text(directory + "/iommu_group/type");
  function.largest_bar_bytes = read_largest_bar(tree, directory);
  // A virtual function uses the link, payload size and ATS setting of its physical function.
  const std::string physical = tree.resolve(directory + "/physfn").value_or(directory);
  function.link = read_link(tree, physical + "/current");
  function.max_link = read_link(tree, physical + "/max");
  function.config = parse_pci_config(tree.bytes(physical + "/config").value_or(""));
  return function;
}

}  // namespace

PciChain read_pci_chain(SystemTree& tree, const std::string& path) {
  PciChain chain;
  std::string directory;
  std::string host_bridge;
  for (const std::string& name : split(tree.resolve(path).value_or(""), '/')) {
    if (name.empty()) continue;
    directory += "/" + name;
    if (is_host_bridge_name(name)) {
      host_bridge = name;
      chain.clear();  // Intel's VMD puts a second host bridge below a device
    } else if (is_function_name(name)) {
      chain.push_back(read_function(tree, directory));
      chain.back().address = name;
      chain.back().host_bridge = host_bridge;
    }
  }
  return chain;
}

std::string sysfs_pci_address(std::string_view address) {
  while (address.size() > 12 && address.starts_with('0')) address.remove_prefix(1);
  return lowered(address);
}

std::optional<std::int64_t> leading_integer(std::string_view text, int base) {
  text = trimmed(text);
  if (base == 16 && text.starts_with("0x")) text.remove_prefix(2);
  std::int64_t value = 0;
  const auto result = std::from_chars(text.begin(), text.end(), value, base);
  return result.ec == std::errc() ? std::optional(value) : std::nullopt;
}

}  // namespace rdmabench
