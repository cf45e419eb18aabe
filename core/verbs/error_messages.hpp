#pragma once

#include <infiniband/verbs.h>

#include <string>
#include <string_view>

/// Errors of verbs and rdma_cm as a cause and a next step.
namespace rdmabench {

/// `ibv_create_qp: Cannot allocate memory (errno 12); the locked-memory limit…`
std::string explain_errno(std::string_view call, int error);

/// Throws Unsupported if the device lacks the feature, Lost if it is gone, and else Failure.
[[noreturn]] void throw_verbs_error(std::string_view call, int error);

std::string explain_completion(const ibv_wc& completion);

}  // namespace rdmabench
