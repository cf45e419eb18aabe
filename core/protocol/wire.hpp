#pragma once

#include "model/json.hpp"
#include "protocol/messages.hpp"

/// The messages as JSON. Reading one that is malformed throws.
namespace rdmabench {

void to_json(Json&, const RepetitionSpec&);
void from_json(const Json&, RepetitionSpec&);
void to_json(Json&, const QpInfo&);
void from_json(const Json&, QpInfo&);
void to_json(Json&, const ConnectResult&);
void from_json(const Json&, ConnectResult&);
void to_json(Json&, const EndReport&);
void from_json(const Json&, EndReport&);
void to_json(Json&, const PhaseSpec&);
void from_json(const Json&, PhaseSpec&);

/// The first message in each direction. Its `type`, `protocol` and `version` never change.
Json greeting();

/// Empty if the peer's greeting is of our protocol, and else a sentence with both versions.
std::string protocol_mismatch(const Json& greeting, End theirs);

}  // namespace rdmabench
