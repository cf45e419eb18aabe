#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/arguments.hpp"
#include "model/result.hpp"

/// The options and operands that several commands take. Each function throws InputError.
namespace rdmabench {

constexpr Option kSetOption{"set", "KEY=VALUE",
                            "Override an axis or a key of \"run\"; may be repeated"};
constexpr Option kWhereOption{"where", "KEY=VALUE",
                              "Keep only the cells that match; may be repeated"};

/// From --db, else RDMABENCH_DB, else `rdmabench.db`.
std::string database_path(const Arguments& arguments);
/// The value of --format, which must be one of these. The first is the default.
std::string format_option(const Arguments& arguments, const std::vector<std::string>& formats);
/// The value of --label or --testbed, as valid UTF-8.
std::string name_option(const Arguments& arguments, std::string_view option);
/// The values of --tag.
Facts tags_option(const Arguments& arguments);
/// The value of --threshold in percent, if it is given.
std::optional<double> threshold_option(const Arguments& arguments);

/// The one RUN operand, or `latest` if there is none.
std::string run_operand(const Arguments& arguments);
/// For a command that takes no operands.
void refuse_operands(const Arguments& arguments);
/// The run that the SCENARIO operands describe, with --set and --where applied.
Run planned_run(const Arguments& arguments);

/// A duration such as `2min`, where a number without a unit is in seconds.
Nanoseconds parse_timeout(std::string_view text);

}  // namespace rdmabench
