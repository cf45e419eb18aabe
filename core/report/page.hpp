#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/charts.hpp"

/// The pieces of the HTML report. Every argument is escaped, unless its name ends in `html`. In a
/// sentence, words between backticks show as code. An anchor is what follows `#` in a link, and
/// must be unique on the page.
namespace rdmabench {

/// Shows the text exactly as it is, backticks included: for commands, labels and tags.
std::string element(std::string_view tag, std::string_view text, std::string_view style = "");
/// With no element around it. A backtick that has no partner stays as it is.
std::string sentence_html(std::string_view sentence);
std::string paragraph(std::string_view sentence, std::string_view style = "");
std::string bullets(std::span<const std::string> sentences);

/// `run7`, or with a name `run7-findings`.
std::string run_anchor(const Run& run, std::string_view name = "");

/// Opens a part of the page, such as a run or a fleet, and enters the list of contents. The first
/// is also the page's title.
std::string part_heading(std::string_view anchor, std::string_view text);
/// Opens a section of a part, and enters the list of contents.
std::string section_heading(std::string_view anchor, std::string_view text);

struct PageFinding {
  std::string badge;  ///< a word before the sentence, such as a verdict; may be empty
  std::string sentence;
  std::vector<std::string> details;  ///< sentences below it, such as its start and its cause
  std::string more_html;             ///< goes last
};

/// The findings have the anchors `ANCHOR-1`, `ANCHOR-2` and so on, and each shows a link to itself.
/// Those after the first `shown` are folded away.
std::string findings_list(std::string_view anchor, std::span<const PageFinding> findings,
                          std::size_t shown = SIZE_MAX);

/// An `img` or `svg` element that opens at full size. The caption is a sentence, and may be empty.
std::string figure(std::string_view anchor, std::string_view picture_html,
                   std::string_view caption);
/// Puts figures side by side where there is room. Empty if there are none.
std::string figure_grid(std::string_view figures_html);

/// The whole page around a body, with its title and list of contents. It fetches nothing.
std::string page_around(const std::string& body_html);

/// Draws each chart as a PNG file in a directory, and gives the HTML that embeds it.
class ChartWriter {
 public:
  explicit ChartWriter(std::filesystem::path directory);

  /// Goes before the file names of the charts that follow.
  void set_name_prefix(std::string prefix) { name_prefix_ = std::move(prefix); }
  /// A heading, a sentence and the charts. Empty if there is no chart, or none can be drawn.
  std::string section(std::string_view heading_html, std::string_view sentence,
                      std::span<const Chart> charts);
  /// Why charts are missing, if any are.
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  /// Its anchor is `plot-` and the file's name. Empty if the chart cannot be drawn.
  std::string figure(const Chart& chart);

  std::filesystem::path directory_;
  std::string name_prefix_;
  std::set<std::string> names_;  ///< of the files so far; a second of the same name gets a number
  std::string error_;
};

}  // namespace rdmabench
