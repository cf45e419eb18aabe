#pragma once

#include <optional>

#include "completion.hpp"
#include "scatter_list.hpp"
#include "send_wqe.hpp"

/// The receiving end of a message.
namespace mlx5_emulator {

/// Carries out a valid WQE at the QP that it is addressed to. `local` is the requester's memory.
/// Returns the status that a reliable requester would get, or nothing if it would retry later.
std::optional<Syndrome> respond(Device& device, const QueuePair& requester, const SendWqe& wqe,
                                const ScatterList& local);

/// Completes all of a failed QP's own receives with an error.
void flush_receives(QueuePair& qp);

}  // namespace mlx5_emulator
