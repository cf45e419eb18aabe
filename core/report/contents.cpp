#include "report/contents.hpp"

#include <fmt/format.h>

namespace rdmabench {

Contents contents_of(std::string_view body_html) {
  Contents contents;
  // A user's text is escaped, so it cannot be taken for a heading.
  for (auto at = body_html.find("<h"); at != std::string_view::npos;
       at = body_html.find("<h", at + 1)) {
    const std::string_view heading = body_html.substr(at);
    const bool part = heading.starts_with("<h1 id=");
    if (!part && !heading.starts_with("<h2 id=")) continue;
    const auto link_begin = heading.find("<a ");
    const auto text_begin = heading.find('>', link_begin) + 1;
    const auto text_end = heading.find("</a>");
    contents.list_html += fmt::format("<li{}>{}</a></li>\n", part ? " class=\"part\"" : "",
                                      heading.substr(link_begin, text_end - link_begin));
    if (part && contents.title_html.empty())
      contents.title_html = heading.substr(text_begin, text_end - text_begin);
  }
  return contents;
}

}  // namespace rdmabench
