#include "import/perftest/place_evidence.hpp"

#include <arpa/inet.h>

#include <array>
#include <charconv>

#include "base/text.hpp"
#include "import/perftest/host_names.hpp"
#include "model/method.hpp"

namespace rdmabench {
namespace {

/// perftest prints a GID as 16 decimal bytes. This gives it as an IP address.
std::string gid_as_address(std::string_view printed) {
  const std::vector<std::string> numbers = split(printed, ':');
  std::array<std::uint8_t, 16> bytes{};
  if (numbers.size() != bytes.size()) return std::string(printed);
  for (std::size_t i = 0; i < bytes.size(); ++i)
    std::from_chars(numbers[i].data(), numbers[i].data() + numbers[i].size(), bytes[i]);
  std::array<char, INET6_ADDRSTRLEN> text{};
  const std::string_view address = inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
  constexpr std::string_view kIpv4Mapped = "::ffff:";
  return std::string(address.substr(address.starts_with(kIpv4Mapped) ? kIpv4Mapped.size() : 0));
}

/// Only the first two are kept: more than one is all that matters.
void add_address(std::set<std::string>& addresses, std::string address) {
  const bool zero = address.find_first_not_of("0x:") == std::string::npos;
  if (!zero && addresses.size() < 2) addresses.insert(std::move(address));
}

std::string_view text_between(std::string_view text, std::string_view opening, char closing) {
  const std::size_t at = text.find(opening);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + opening.size());
  return text.substr(0, text.find(closing));
}

/// A value that the shell would have replaced says nothing.
void add_literal(Place& place, End end, const char* field, std::string_view value) {
  if (!value.empty() && value.find_first_of("$<{") == std::string_view::npos)
    place.try_emplace(method::key(end, field), value);
}

/// The index on the node, which CUDA_VISIBLE_DEVICES may have changed for the program.
std::string gpu_index_of(const LoggedCommand& logged) {
  for (const char* flag :
       {"use_cuda", "use_rocm", "use_musa", "use_neuron", "use_mlu", "use_hl", "use_opencl"}) {
    if (!logged.command.has(flag)) continue;
    std::string index = fact(logged.command.flags, flag);
    if (logged.visible_gpus.empty()) return index;
    const std::vector<std::string> visible = split(logged.visible_gpus, ',');
    for (std::size_t i = 0; i < visible.size(); ++i) {
      if (index == std::to_string(i)) return visible[i];
    }
  }
  return logged.command.foreign_gpu_flag().value_or(PerftestCommand::Flag()).value;
}

}  // namespace

void PlaceEvidence::read(const ClassifiedLine& classified) {
  if (classified.type == LineType::kLocalAddress || classified.type == LineType::kRemoteAddress) {
    after_remote_ = classified.type == LineType::kRemoteAddress;
    add_address((after_remote_ ? remote_ : local_).lids,
                std::string(word_following(classified.text, "LID")));
  } else if (classified.type == LineType::kGid) {
    add_address((after_remote_ ? remote_ : local_).gids,
                gid_as_address(word_following(classified.text, "GID")));
  } else {
    read_gpu_line(classified.text);
  }
}

void PlaceEvidence::read_gpu_line(std::string_view text) {
  const auto keep = [&](const char* field, std::string_view value) {
    if (!value.empty()) gpu_[field] = value;
  };
  keep(place::kGpuModel, text_between(text, "device name = [", ']'));
  keep(place::kGpu, word_following(text, "Picking device No."));
  keep(place::kGpu, word_following(text, "dev ="));
  if (text.starts_with("Using ROCm Device")) {
    keep(place::kGpu, word_following(text, "with ID"));
    keep(place::kGpuModel, text_between(text, "Name: ", ','));
    keep(place::kGpuBus, word_following(text, "Bus ID"));
  }
  constexpr std::size_t kMaxGpus = 256;
  if (const auto bus = word_following(text, "PCIe address is");
      !bus.empty() && buses_.size() < kMaxGpus)
    buses_[std::string(text_between(text, "CUDA device ", ':'))] = bus;
}

void PlaceEvidence::merge_gpu(const PlaceEvidence& more) {
  gpu_.insert(more.gpu_.begin(), more.gpu_.end());
  buses_.insert(more.buses_.begin(), more.buses_.end());
}

void PlaceEvidence::add_addresses(End logger, Place& place) const {
  // Both ends have printed into one terminal, or the test used two ports.
  if (local_.gids.size() > 1 || local_.lids.size() > 1) return;
  for (const auto& [end, port] : {std::pair{logger, &local_}, {other(logger), &remote_}}) {
    if (!port->gids.empty()) add_literal(place, end, place::kAddress, *port->gids.begin());
    if (!port->lids.empty()) add_literal(place, end, place::kAddress, "lid:" + *port->lids.begin());
  }
}

void PlaceEvidence::add_gpu(End owner, Place& place) const {
  for (const auto& [field, value] : gpu_) add_literal(place, owner, field.c_str(), value);
  add_literal(place, owner, place::kGpuBus, fact(buses_, fact(gpu_, place::kGpu)));
}

Place place_of_command(const LoggedCommand& logged) {
  const PerftestCommand& command = logged.command;
  const End end = command.end();
  Place place;
  if (command.has("ib-dev"))
    add_literal(place, end, place::kNic, fact(command.flags, "ib-dev") + command.port_suffix());
  add_literal(place, end, place::kHost, logged.host);
  add_literal(place, end, place::kGpu, gpu_index_of(logged));
  for (const char* flag : {"use_cuda_bus_id", "use_musa_bus_id"})
    add_literal(place, end, place::kGpuBus, fact(command.flags, flag));
  if (command.operands.size() == 1 && is_literal_host(command.operands[0]))
    add_literal(place, End::kServer, place::kName, command.operands[0]);
  return place;
}

}  // namespace rdmabench
