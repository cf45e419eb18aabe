#pragma once

#include "support/program.hpp"

namespace rdmabench::test {

/// What `doctor --format json` printed.
class Diagnosis {
 public:
  explicit Diagnosis(const CommandResult& finished)
      : exit_status(finished.status), json(Json::parse(finished.out, nullptr, false)) {
    if (!json.is_object()) throw std::runtime_error("the doctor said: " + finished.err);
  }

  [[nodiscard]] std::string status_of(const std::string& id) const {
    return check(id).at("status");
  }
  [[nodiscard]] std::string evidence(const std::string& id) const {
    return check(id).at("evidence");
  }
  [[nodiscard]] std::string remedy(const std::string& id) const { return check(id).at("remedy"); }

  /// `ID=STATUS` for each check that has one of these statuses, with spaces between.
  [[nodiscard]] std::string with(const Words& statuses) const {
    std::string found;
    for (const Json& row : json.at("checks")) {
      const std::string status = row.at("status");
      if (std::ranges::count(statuses, status) == 0) continue;
      found += (found.empty() ? "" : " ") + row.at("id").get<std::string>() + "=" + status;
    }
    return found;
  }
  [[nodiscard]] std::string raised() const { return with({"warn", "fail"}); }

  [[nodiscard]] std::string all_remedies() const {
    std::string script;
    for (const Json& row : json.at("checks")) script += row.at("remedy").get<std::string>() + "\n";
    return script;
  }

  /// One field of each row of the table of NICs and GPUs, with spaces between.
  [[nodiscard]] std::string pairs(const std::string& field) const {
    std::string found;
    for (const Json& row : json.at("pairs"))
      found += (found.empty() ? "" : " ") + scalar_text(row.at(field));
    return found;
  }

  int exit_status;
  Json json;

 private:
  [[nodiscard]] const Json& check(const std::string& id) const {
    for (const Json& row : json.at("checks")) {
      if (row.at("id") == id) return row;
    }
    throw std::runtime_error("there is no check " + id);
  }
};

/// Runs the doctor, and checks what must hold for every diagnosis: the exit status, evidence for
/// each check, and a remedy in valid shell syntax for each warning and failure.
inline Diagnosis diagnosed(const Words& before, const Words& options) {
  Diagnosis found(execute(before + Words{"doctor", "--format", "json"} + options));
  EXPECT_EQ(found.exit_status, found.with({"fail"}).empty() ? 0 : 1);
  for (const Json& row : found.json.at("checks")) {
    EXPECT_NE(row.at("evidence"), "") << row;
    EXPECT_TRUE(!found.remedy(row.at("id")).empty() ||
                (row.at("status") != "warn" && row.at("status") != "fail"))
        << row;
  }
  EXPECT_EQ(execute({"sh", "-n", "-c", found.all_remedies()}).err, "")
      << "a remedy is not valid shell syntax";
  return found;
}

}  // namespace rdmabench::test
