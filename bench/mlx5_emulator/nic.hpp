#pragma once

#include "device.hpp"

/// When the NIC does its work: on a thread of its own, or within the program's own polls.
namespace mlx5_emulator {

void start_nic_thread(Device& device);

/// Makes each poll of `libmlx5_cq` first carry out the pending WQEs of the QPs that send on it.
void serve_when_polled(CompletionQueue& cq, ibv_cq_ex& libmlx5_cq);

}  // namespace mlx5_emulator
