#pragma once

#include <string>
#include <vector>

namespace rdmabench::doctor {

/// From least to most serious. What is broken fails; what is slow, or a suspect, warns.
enum class CheckStatus { kNotApplicable, kPass, kUnknown, kWarn, kFail };

std::string name_of(CheckStatus status);

/// Lines for a shell, in order. Words that are no command follow a `#`.
using Remedy = std::vector<std::string>;

/// What a rule has to say about one device, link, node or pod.
struct Observation {
  CheckStatus status = CheckStatus::kNotApplicable;
  std::string evidence;
  Remedy remedy;
};
using Observations = std::vector<Observation>;

Observation not_applicable(std::string evidence, Remedy remedy = {});
Observation pass(std::string evidence);
Observation unknown(std::string evidence, Remedy remedy = {});
Observation warn(std::string evidence, Remedy remedy);
Observation fail(std::string evidence, Remedy remedy);

struct Check {
  std::string id;
  Observation result;
};

/// One check from a rule's notes: the worst grade, and what is wrong, the worst first.
Check combine_observations(std::string id, Observations observations);

/// The steps as a sentence, for where there is only one line.
std::string remedy_on_one_line(const Remedy& steps);

}  // namespace rdmabench::doctor
