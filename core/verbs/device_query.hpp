#pragma once

#include <string>

#include "model/result.hpp"
#include "verbs/owners.hpp"

/// The `verbs.` answers of system/answers.hpp.
namespace rdmabench {

/// Opens each device, or the one with this name.
Facts query_verbs_devices(const std::string& only_device);

/// For a device that is open already. Whether it takes a dma-buf is asked only for GPUs' sake.
Facts query_open_device(ibv_pd* pd, bool query_dmabuf);

}  // namespace rdmabench
