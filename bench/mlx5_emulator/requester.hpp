#pragma once

#include "device.hpp"

/// The sending end of a message.
namespace mlx5_emulator {

/// Carries out the WQEs that the QP's doorbell record announces. With the option `gbps`, it stops
/// at the first that the link has not finished carrying by `now`. Returns whether any WQE was
/// finished.
bool serve_send_queue(Device& device, QueuePair& qp, std::int64_t now);

}  // namespace mlx5_emulator
