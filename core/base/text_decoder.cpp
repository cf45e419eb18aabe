#include "base/text_decoder.hpp"

#include <endian.h>

#include <boost/locale/encoding_utf.hpp>
#include <cstring>
#include <iterator>
#include <memory>

namespace rdmabench {
namespace {

constexpr std::size_t kLongestCharacter = 4;

using boost::locale::conv::utf_to_utf;

std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::u16string units(bytes.size() / 2, u'\0');
  std::memcpy(units.data(), bytes.data(), 2 * units.size());
  for (char16_t& unit : units) unit = big_endian ? be16toh(unit) : le16toh(unit);
  return utf_to_utf<char>(units);
}

/// A byte that is not part of a UTF-8 character is read as Latin-1.
std::string from_bytes(std::string_view bytes) {
  using Utf8 = boost::locale::utf::utf_traits<char>;
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const char* start = std::to_address(bytes.begin());
    const char* next = start;
    const auto code = Utf8::decode(next, start + bytes.size());
    const bool valid = boost::locale::utf::is_valid_codepoint(code);
    Utf8::encode(valid ? code : static_cast<unsigned char>(*start), std::back_inserter(text));
    bytes.remove_prefix(valid ? static_cast<std::size_t>(next - start) : 1);
  }
  return text;
}

/// The length without the last character, if more of that may follow. Takes 4 bytes or more.
std::size_t whole_utf16(std::string_view bytes, bool big_endian) {
  const std::size_t even = bytes.size() / 2 * 2;
  const auto high_byte = static_cast<unsigned char>(bytes[even - (big_endian ? 2 : 1)]);
  const bool first_of_pair = high_byte >= 0xD8 && high_byte <= 0xDB;
  return even - (first_of_pair ? 2 : 0);
}

std::size_t whole_utf8(std::string_view bytes) {
  for (std::size_t at = bytes.size() - 1; at + kLongestCharacter > bytes.size(); --at) {
    if (static_cast<unsigned char>(bytes[at]) >= 0xC0) return at;
  }
  return bytes.size();
}

}  // namespace

void TextDecoder::choose_encoding() {
  if (!at_start_) return;
  big_endian_ = held_.starts_with("\xFE\xFF") || held_.starts_with('\0');
  utf16_ = big_endian_ || held_.starts_with("\xFF\xFE") || held_.find('\0') == 1;
}

std::string TextDecoder::take(std::size_t count) {
  const std::string_view bytes = std::string_view(held_).substr(0, count);
  std::string text = utf16_ ? from_utf16(bytes, big_endian_) : from_bytes(bytes);
  held_.erase(0, count);
  if (constexpr std::string_view kMark = "\uFEFF"; at_start_ && text.starts_with(kMark))
    text.erase(0, kMark.size());
  at_start_ = false;
  return text;
}

std::string TextDecoder::decode(std::string_view bytes) {
  held_ += bytes;
  if (held_.size() < kLongestCharacter) return "";
  choose_encoding();
  return take(utf16_ ? whole_utf16(held_, big_endian_) : whole_utf8(held_));
}

std::string TextDecoder::finish() {
  choose_encoding();
  return take(held_.size());
}

}  // namespace rdmabench
