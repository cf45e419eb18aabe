#pragma once

#include <string>

#include "model/result.hpp"
#include "verbs/owners.hpp"

/// What libibverbs says about the devices, for the doctor: the `verbs.` keys that
/// system/driver_answers.hpp lists.
namespace rdmabench {

/// Opens and queries every device, or only `only_device` if that is not empty.
Facts query_verbs_devices(const std::string& only_device);

/// Queries a device that is open already. `query_dmabuf` also tests whether it can register a
/// dma-buf, which matters only to GPU cells.
Facts query_open_device(ibv_pd* pd, bool query_dmabuf);

}  // namespace rdmabench
