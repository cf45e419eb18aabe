#pragma once

#include "device.hpp"

/// The sending end of a message.
namespace mlx5_emulator {

/// Does the work that a QP's doorbell record announces, as far as the link had carried it at `now`.
/// Returns whether any WQE was finished.
bool serve_send_queue(Device& device, QueuePair& qp, std::int64_t now);

}  // namespace mlx5_emulator
