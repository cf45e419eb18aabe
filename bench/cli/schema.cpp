#include "scenario/schema.hpp"

#include "cli/command.hpp"

namespace rdmabench {

Command schema_command() {
  return {
      "schema", "", "Print the JSON Schema of scenario files", {}, [](const Arguments& arguments) {
        refuse_operands(arguments);
        print_result(scenario_schema());
        return ExitStatus::kOk;
      }};
}

}  // namespace rdmabench
