#pragma once

#include <string>
#include <string_view>

namespace rdmabench {

/// `to_utf8` for bytes that come in pieces, which may end in the middle of a character.
class TextDecoder {
 public:
  std::string decode(std::string_view bytes);
  /// What was held back from the last piece.
  std::string finish();

 private:
  void choose_encoding();
  std::string take(std::size_t count);

  std::string held_;
  bool at_start_ = true;
  bool utf16_ = false;
  bool big_endian_ = false;
};

}  // namespace rdmabench
