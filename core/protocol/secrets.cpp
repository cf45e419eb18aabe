#include "protocol/secrets.hpp"

#include <fmt/format.h>
#include <sodium.h>

#include "base/errors.hpp"

namespace rdmabench {
namespace {

void start_sodium() {
  if (sodium_init() < 0) throw CannotRun("libsodium cannot start");
}

std::string hexadecimal(std::span<const std::uint8_t> bytes) {
  std::string text;
  for (const std::uint8_t byte : bytes) text += fmt::format("{:02x}", byte);
  return text;
}

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace

Nonce random_nonce() {
  start_sodium();
  Nonce nonce{};
  randombytes_buf(nonce.data(), nonce.size());
  return nonce;
}

std::string random_hex() { return hexadecimal(random_nonce()); }

std::string challenge_response(std::string_view challenge, std::string_view token) {
  start_sodium();
  std::array<std::uint8_t, crypto_auth_KEYBYTES> key{};
  crypto_generichash(key.data(), key.size(), bytes_of(token), token.size(), nullptr, 0);
  const std::string message = "rdmabench client " + std::string(challenge);
  std::array<std::uint8_t, crypto_auth_BYTES> tag{};
  crypto_auth(tag.data(), bytes_of(message), message.size(), key.data());
  return hexadecimal(tag);
}

bool is_valid_response(std::string_view answer, std::string_view challenge,
                       std::string_view token) {
  const std::string right = challenge_response(challenge, token);
  return answer.size() == right.size() &&
         sodium_memcmp(answer.data(), right.data(), right.size()) == 0;
}

}  // namespace rdmabench
