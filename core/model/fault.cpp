#include "model/fault.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/result.hpp"

namespace rdmabench {
namespace {

/// A message of release 0.1.0 that holds both phrases has this code.
struct OldWording {
  FaultCode code;
  std::string_view phrase;
  std::string_view second_phrase;
};

/// The first match counts. These are 0.1.0's words: they must not follow today's messages.
constexpr auto kOldWordings = std::to_array<OldWording>({
    {FaultCode::kGpuPathRefused, "errno 524", ""},
    {FaultCode::kRegistrationMemlock, "ibv_reg", "locked-memory"},
    {FaultCode::kMemlock, "locked-memory", ""},
    {FaultCode::kDmabufExport, "dma-buf", "CUDA error"},
    {FaultCode::kCuda, "cuFlushGPUDirect", ""},
    {FaultCode::kRegistration, "GPUDirect", ""},
    {FaultCode::kGpuUnavailable, "no GPU", ""},
    {FaultCode::kCuda, "CUDA error", ""},
    {FaultCode::kRegistration, "ibv_reg", ""},
    {FaultCode::kRegistration, "dma-buf", ""},
    {FaultCode::kDataMismatch, "did not land", ""},
    {FaultCode::kCompletionPathError, "completed with", "MTU"},
    {FaultCode::kCompletionError, "completed with", ""},
    {FaultCode::kStalled, "nothing has completed", "MTU"},
    {FaultCode::kTimeout, "nothing has completed", ""},
    {FaultCode::kHugePages, "huge pages", ""},
    {FaultCode::kMtu, "MTU", ""},
    {FaultCode::kMtu, "mtu", ""},
});

FaultCode code_of_old_message(std::string_view text) {
  const auto* found = std::ranges::find_if(kOldWordings, [&](const OldWording& wording) {
    return text.find(wording.phrase) != std::string_view::npos &&
           text.find(wording.second_phrase) != std::string_view::npos;
  });
  return found == kOldWordings.end() ? FaultCode::kOther : found->code;
}

}  // namespace

Fault fault_at(End end, std::optional<Phase> phase, FaultCode code, std::string_view cause) {
  const std::string during = phase ? fmt::format(", during {}", name_of(*phase)) : "";
  return {end, phase, code, FaultCode::kOther,
          fmt::format("{}{}: {}", name_of(end), during, cause)};
}

Fault fault_with(std::string text, FaultCode code) {
  Fault fault;
  fault.code = code;
  fault.text = std::move(text);
  return fault;
}

Fault fault_from_names(const std::map<std::string, std::string>& names, std::string text) {
  if (fact(names, "code").empty()) return fault_from_release_0_1(std::move(text));
  const auto code = [&](const char* key) {
    return enumerator_named<FaultCode>(fact(names, key)).value_or(FaultCode::kOther);
  };
  Fault fault = fault_with(std::move(text), code("code"));
  fault.peer_code = code("peer_code");
  fault.phase = enumerator_named<Phase>(fact(names, "phase"));
  for (const End end : {End::kClient, End::kServer}) {
    if (name_of(end) == fact(names, "end")) fault.end = end;
  }
  return fault;
}

Fault fault_from_release_0_1(std::string text) {
  Fault fault;
  if (text.empty()) return fault;
  for (const End end : {End::kClient, End::kServer}) {
    if (text.starts_with(name_of(end) + ": ")) fault.end = end;
    for (const std::string_view phase : enumerator_names<Phase>()) {
      if (!text.starts_with(fmt::format("{}, during {}: ", name_of(end), phase))) continue;
      fault.end = end;
      fault.phase = enumerator_named<Phase>(phase);
    }
  }
  const std::size_t addition = text.find(". The server adds: ");
  fault.code = code_of_old_message(std::string_view(text).substr(0, addition));
  if (addition != std::string::npos) fault.peer_code = code_of_old_message(text.substr(addition));
  fault.text = std::move(text);
  return fault;
}

}  // namespace rdmabench
