#pragma once

#include <string>
#include <string_view>

#include "verbs/cm.hpp"

/// The token is never sent: the server sends a challenge, and the client a keyed hash of it.
namespace rdmabench {

/// 128 random bits in hexadecimal: a token, a challenge, a run's uid.
std::string random_hex();
Nonce random_nonce();

std::string challenge_response(std::string_view challenge, std::string_view token);
/// Takes the same time however much of the answer is right.
bool is_valid_response(std::string_view answer, std::string_view challenge, std::string_view token);

}  // namespace rdmabench
