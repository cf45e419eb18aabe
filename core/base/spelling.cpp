#include "base/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/text.hpp"

namespace rdmabench {
namespace {

constexpr std::size_t kMaxSuggestions = 3;
constexpr std::size_t kMaxComparedLength = 256;

/// How a wrong name may have come from a valid one, the likeliest first.
enum class Slip {
  kSeparators,    ///< `txDepth`, `warm_up`
  kPlural,        ///< `qp`, `sizes`
  kOneTypo,       ///< `szie`
  kPrefix,        ///< `mem`, `warmuptime`
  kWord,          ///< `depth`, `msg_size`
  kAbbreviation,  ///< `reps`, `bw`
  kSeveralTypos,  ///< `repatitons`
};

/// In lower case, without an option's dashes.
std::vector<std::string> words_of_name(std::string_view name) {
  std::string text = lowered(name.substr(0, kMaxComparedLength));
  std::ranges::replace_if(
      text, [](char c) { return c == '-' || c == ' ' || c == '.'; }, '_');
  std::vector<std::string> words = split(text, '_');
  std::erase(words, "");
  return words;
}

bool same_but_for_plural(const std::string& a, const std::string& b) {
  return a == b || a + "s" == b || a == b + "s";
}

bool has_all_words(const std::vector<std::string>& whole, const std::vector<std::string>& part) {
  return std::ranges::all_of(part, [&](const std::string& word) {
    return std::ranges::any_of(
        whole, [&](const std::string& own) { return same_but_for_plural(own, word); });
  });
}

/// Whether `letters` begins as the name does, and goes on with some of its letters in their order.
bool abbreviates(std::string_view letters, std::string_view name) {
  if (letters[0] != name[0]) return false;
  for (const char letter : name) {
    if (letters.starts_with(letter)) letters.remove_prefix(1);
  }
  return letters.empty();
}

/// The likeliest slip, and then the number of edits. Less is nearer.
using Nearness = std::pair<Slip, std::size_t>;

std::optional<Nearness> nearness_of(const std::vector<std::string>& typed_words,
                                    const std::vector<std::string>& name_words) {
  const std::string typed = joined(typed_words, "");
  const std::string name = joined(name_words, "");
  if (typed.empty() || name.empty()) return std::nullopt;
  const std::size_t edits = edit_distance(typed, name);
  const std::size_t shorter = std::min(typed.size(), name.size());
  if (edits == 0) return Nearness{Slip::kSeparators, edits};
  if (same_but_for_plural(typed, name)) return Nearness{Slip::kPlural, edits};
  // One wrong letter of two makes another word: `sz` is not `sl`.
  if (edits == 1 &&
      (std::max(typed.size(), name.size()) > 2 || typed == std::string{name.back(), name[0]}))
    return Nearness{Slip::kOneTypo, edits};
  if (name.starts_with(typed) || (typed.starts_with(name) && shorter > 2))
    return Nearness{Slip::kPrefix, edits};
  if (has_all_words(typed_words, name_words) || has_all_words(name_words, typed_words))
    return Nearness{Slip::kWord, edits};
  if (abbreviates(typed, name)) return Nearness{Slip::kAbbreviation, edits};
  if (3 * edits <= std::max(typed.size(), name.size())) return Nearness{Slip::kSeveralTypos, edits};
  return std::nullopt;
}

}  // namespace

std::string spelling_hint(std::string_view wrong, std::span<const std::string> valid) {
  const std::vector<std::string> typed = words_of_name(wrong);
  std::map<Nearness, std::vector<std::string>> candidates;
  for (const std::string& name : valid) {
    if (const auto nearness = nearness_of(typed, words_of_name(name)))
      candidates[*nearness].push_back(fmt::format("\"{}\"", name));
  }
  if (candidates.empty()) return "choose from " + joined(valid, ", ");
  const std::span<const std::string> nearest = candidates.begin()->second;
  return fmt::format("did you mean {}?",
                     joined(nearest.first(std::min(nearest.size(), kMaxSuggestions)), " or "));
}

}  // namespace rdmabench
