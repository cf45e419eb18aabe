#pragma once

#include <string>
#include <string_view>

namespace rdmabench {

/// What a page's headings say about it.
struct Contents {
  std::string title_html;  ///< the first part's heading, or empty if there is no part
  std::string list_html;   ///< a link to each part, and below it to each of its sections
};

/// Finds the headings that `part_heading` and `section_heading` wrote. Reading them from the
/// finished body keeps the list in the page's order, and free of sections that were left out.
Contents contents_of(std::string_view body_html);

}  // namespace rdmabench
