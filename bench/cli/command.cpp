#include "cli/command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "analysis/finding.hpp"
#include "base/text.hpp"
#include "report/exports.hpp"
#include "report/terminal.hpp"
#include "scenario/plan.hpp"
#include "system/file.hpp"

namespace rdmabench {

void print_result(std::string_view text) {
  const bool written =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  // A reader that has seen enough, such as `head`, is no error.
  if (!written && errno != EPIPE)
    throw CannotRun("cannot write to standard output: " + errno_text(errno));
}

void print_progress(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void print_note(const std::string& line) { print_progress(printable(line) + "\n"); }

std::string database_path(const Arguments& arguments) {
  const char* variable = std::getenv("RDMABENCH_DB");
  std::string path =
      arguments.text("db", variable != nullptr && *variable != '\0' ? variable : "rdmabench.db");
  if (path.empty()) throw InputError("--db: the file name is empty");
  return path;
}

std::string format_option(const Arguments& arguments, const std::vector<std::string>& formats) {
  std::string format = lowered(arguments.text("format", formats[0]));
  if (std::ranges::count(formats, format) == 0) {
    throw InputError(fmt::format("--format: this command has no format \"{}\"; choose from {}",
                                 printable(format), joined(formats, ", ")));
  }
  return format;
}

std::string run_operand(const Arguments& arguments) {
  const std::vector<std::string>& operands = arguments.operands();
  if (operands.size() > 1)
    throw InputError(fmt::format("expected one run, not {}", operands.size()));
  return operands.empty() ? "latest" : to_utf8(operands[0]);
}

void refuse_operands(const Arguments& arguments) {
  if (!arguments.operands().empty()) {
    throw InputError(fmt::format("unexpected argument \"{}\"", printable(arguments.operands()[0])));
  }
}

std::string name_option(const Arguments& arguments, std::string_view option) {
  std::string name = to_utf8(arguments.text(option));
  if (option == "label" && same_name(name, "latest")) {
    throw InputError("--label: \"latest\" always means the newest run; choose another label");
  }
  return name;
}

Facts tags_option(const Arguments& arguments) {
  Facts tags;
  for (const std::string& given : arguments.all("tag")) {
    const std::string tag = to_utf8(given);
    const auto equals = tag.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw InputError(fmt::format("--tag {}: expected KEY=VALUE", tag));
    tags[tag.substr(0, equals)] = tag.substr(equals + 1);
  }
  return tags;
}

double threshold_option(const Arguments& arguments) {
  return arguments.parsed("threshold", parse_percent).value_or(kDefaultThresholdPct);
}

Run planned_run(const Arguments& arguments) {
  if (arguments.operands().empty())
    throw InputError("name a scenario file, such as scenarios/smoke.json");
  std::vector<Scenario> scenarios;
  for (const std::string& path : arguments.operands())
    scenarios.push_back(parse_scenario(read_file(path), path));
  return plan_run(scenarios, {arguments.all("set"), arguments.all("where")});
}

RunPrinter::RunPrinter(std::string format) : format_(std::move(format)) {
  if (format_ == "csv") print_result(csv_header());
  if (format_ == "json") print_result(R"({"cells":[)");
}

void RunPrinter::print(const Run& run) {
  if (format_ == "text") {
    print_result(run_text(run, true));
  } else if (format_ == "csv") {
    print_result(csv_rows(run));
  } else {
    std::string text;
    for (const std::string& row : export_rows(run)) {
      text +=
          format_ == "jsonl" ? row + "\n" : (std::exchange(first_row_, false) ? "\n" : ",\n") + row;
    }
    print_result(text);
  }
}

void RunPrinter::finish() const {
  if (format_ == "json") print_result("\n]}\n");
}

}  // namespace rdmabench
