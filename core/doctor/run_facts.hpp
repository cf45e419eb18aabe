#pragma once

#include "model/result.hpp"
#include "system/survey.hpp"

namespace rdmabench::doctor {

/// What a run keeps of one end, from a survey of its one device and GPU: `driver`, `nic_pcie`,
/// `gpu_pcie`, `pcie_mps` and `gpu_distance` where known, and each check's status as `check.ID`.
/// A check that is not fine, or that has a remedy, adds `check.ID.evidence` and `check.ID.remedy`.
Facts facts_to_store(const NodeSurvey& node);

}  // namespace rdmabench::doctor
