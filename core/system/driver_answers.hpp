#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/result.hpp"

/// What only a live node can say, because it takes a call and not a file. It is kept as Facts, so
/// that a snapshot can hold it. A name is absent where the question was not asked.
///
///   cuda.result        cuInit's, or `absent` or `silent`; with cuda.error and cuda.version
///   cuda.N.pci         with .name, .gpudirect and .dmabuf, for CUDA's GPU N
///   verbs.devices      those that libibverbs lists, with commas between
///   verbs.NAME.error   why it does not open; else .mtu.PORT
///   verbs.NAME.dmabuf  the errno of ibv_reg_dmabuf_mr, or `absent` if libibverbs lacks that call
///   smi.ADDRESS.name   with .fabric_state, .fabric_status, .bar1_total and .bar1_free
///   probe.MEMORY.in    `ok`, `refused`, `lost` or `failed`, and .in.reason; .out likewise
///   probe.device       with .gpu, .gpu_name, .error, and .link as it was under load
///   probe.copy.in      Mb/s from host to GPU; .out; or .error
namespace rdmabench {

/// Where a snapshot keeps them.
inline constexpr const char* kAnswersFile = "/rdmabench/answers";

/// A `name=value` line for each.
std::string answers_text(const Facts& answers);
Facts parse_answers(std::string_view text);

/// The PCI addresses of CUDA's GPUs, in its order.
std::vector<std::string> cuda_pci_addresses(const Facts& answers);

/// The `smi.` answers in the output of `nvidia-smi -q`.
Facts nvidia_smi_answers(std::string_view output);

}  // namespace rdmabench
