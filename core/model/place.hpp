#pragma once

#include <array>
#include <string>
#include <string_view>

#include "model/result.hpp"

/// A place is where an imported test ran: its NICs, hosts and GPUs. A measured run is one pair of
/// ports, but one run from perftest's logs can cover every NIC of a rack.
///
/// A cell's method holds all that its log shows of the place. The fields that are needed to tell it
/// from other cells are also its *labels*. They are part of its identity, so each place has its own
/// history. Labels are stored and exported as `Cell::unknown_axes` are, since no scenario sets
/// them.
namespace rdmabench {

/// Values by the names in kPlaceFields. A field that is absent is unknown.
using Place = Facts;

namespace place {
constexpr const char* kNic = "nic";          ///< `mlx5_0`, or `mlx4_0:2` for a port other than 1
constexpr const char* kHost = "host";        ///< the end's name in its own log, as in a prompt
constexpr const char* kName = "name";        ///< of the server, on the client's command line
constexpr const char* kAddress = "address";  ///< the port's GID, or else its LID
constexpr const char* kGpu = "gpu";          ///< the GPU's index
constexpr const char* kGpuBus = "gpu_bus";
constexpr const char* kGpuModel = "gpu_model";
}  // namespace place

/// Labels are chosen in this order. A NIC's name comes first because it stays the same from night
/// to night, while a pod's name and address do not.
inline constexpr auto kPlaceFields = std::to_array<const char*>(
    {"client_nic", "client_host", "server_nic", "server_host", "server_name", "client_address",
     "server_address", "client_gpu", "server_gpu", "client_gpu_bus", "server_gpu_bus",
     "client_gpu_model", "server_gpu_model"});

/// In a run's environment, the value of a fact on which its logs disagree.
constexpr const char* kSeveral = "several";

bool is_place_field(std::string_view name);
inline bool is_nic_field(std::string_view name) { return name.ends_with("_nic"); }
inline bool is_gpu_field(std::string_view name) {
  return name.find("_gpu") != std::string_view::npos;
}

Place labels_of(const Cell& cell);
Cell with_labels(Cell cell, const Place& labels);
Cell without_labels(Cell cell);

/// The cell's labels, and what else its log shows.
Place place_of(const CellResult& result);

/// The fields of `place` for which `other` has another value. Empty if they may be the same place.
Place differences(const Place& place, const Place& other);

/// `client_nic=mlx5_4 client_host=alpha`.
std::string place_text(const Place& place);

}  // namespace rdmabench
