#pragma once

#include <string>
#include <string_view>

#include "memory/cuda_abi.hpp"
#include "model/result.hpp"

namespace rdmabench {

/// libcuda.so.1, loaded on the first call. Throws Unsupported, with the cause.
const cuda::Driver& cuda_driver();

std::string explain_cuda(cuda::Result result, std::string_view call);
/// Throws Failure unless `result` is success.
void check_cuda(cuda::Result result, std::string_view call);

/// The `cuda.` answers of system/answers.hpp. It starts CUDA, but makes no context.
Facts query_cuda();

}  // namespace rdmabench
