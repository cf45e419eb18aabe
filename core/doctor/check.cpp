#include "doctor/check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace rdmabench::doctor {
namespace {

/// Text from a snapshot or a cluster must not start a line of its own in a remedy.
void add_once(std::vector<std::string>& lines, const std::string& line) {
  std::string plain = printable(line);
  if (std::ranges::count(lines, plain) == 0) lines.push_back(std::move(plain));
}

}  // namespace

std::string name_of(Grade grade) {
  constexpr std::array kNames{"not_applicable", "pass", "unknown", "warn", "fail"};
  return kNames.at(static_cast<std::size_t>(grade));
}

Note not_applicable(std::string evidence, Steps remedy) {
  return {Grade::kNotApplicable, std::move(evidence), std::move(remedy)};
}
Note pass(std::string evidence) { return {Grade::kPass, std::move(evidence), {}}; }
Note unknown(std::string evidence, Steps remedy) {
  return {Grade::kUnknown, std::move(evidence), std::move(remedy)};
}
Note warn(std::string evidence, Steps remedy) {
  return {Grade::kWarn, std::move(evidence), std::move(remedy)};
}
Note fail(std::string evidence, Steps remedy) {
  return {Grade::kFail, std::move(evidence), std::move(remedy)};
}

Check gathered(std::string id, Notes notes) {
  constexpr std::size_t kMaxGoodNews = 8;
  if (notes.empty()) notes.push_back(not_applicable("there is nothing of the kind here"));
  std::ranges::stable_sort(notes, std::ranges::greater(), &Note::grade);
  Check check{std::move(id), {notes[0].grade, "", {}}};
  std::vector<std::string> evidence;
  for (const Note& note : notes) {
    if (note.grade < std::min(check.note.grade, Grade::kUnknown)) break;
    add_once(evidence, note.evidence);
    for (const std::string& step : note.remedy) add_once(check.note.remedy, step);
  }
  if (check.note.grade <= Grade::kPass && evidence.size() > kMaxGoodNews) {
    evidence[kMaxGoodNews] = fmt::format("and {} more", evidence.size() - kMaxGoodNews);
    evidence.resize(kMaxGoodNews + 1);
  }
  check.note.evidence = joined(evidence, "; ");
  return check;
}

std::string in_one_line(const Steps& steps) {
  std::vector<std::string> parts;
  parts.reserve(steps.size());
  for (const std::string& step : steps) {
    const auto comment = step.rfind("  # ");
    parts.push_back(step.starts_with("# ")         ? step.substr(2)
                    : comment == std::string::npos ? step
                                                   : fmt::format("{} ({})", step.substr(0, comment),
                                                                 step.substr(comment + 4)));
  }
  return joined(parts, "; ");
}

}  // namespace rdmabench::doctor
