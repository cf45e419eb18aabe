#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "report/charts.hpp"

/// The pieces of the HTML report. Every argument called `text` is escaped.
namespace rdmabench {

std::string element(std::string_view tag, std::string_view text, std::string_view style = "");
std::string bullets(std::span<const std::string> texts);

/// The whole page around a body. It fetches nothing; its one script sorts and filters the tables.
std::string page_around(const std::string& body);

/// Draws each chart as a PNG file in a directory, and gives the HTML that embeds it.
class ChartWriter {
 public:
  explicit ChartWriter(std::filesystem::path directory);

  /// A heading, a line of text and the charts. Empty if there is no chart, or none can be drawn.
  std::string section(std::string_view heading, std::string_view text,
                      std::span<const Chart> charts);
  /// Why charts are missing, if any are.
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  std::string image(const Chart& chart);

  std::filesystem::path directory_;
  std::string error_;
};

}  // namespace rdmabench
