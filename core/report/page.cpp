#include "report/page.hpp"

#include <fmt/format.h>
#include <sodium.h>

#include "base/text.hpp"
#include "base/version.hpp"
#include "report/contents.hpp"
#include "report/filter_data.hpp"
#include "report/plot.hpp"
#include "report/table.hpp"
#include "system/file.hpp"

namespace rdmabench {
namespace {

constexpr std::string_view kStyle =
#include "assets/fleet.css.inc"
#include "assets/page.css.inc"
#include "assets/table.css.inc"
    ;

constexpr std::string_view kScript =
#include "assets/address.js.inc"
#include "assets/figure.js.inc"
#include "assets/filter.js.inc"
#include "assets/table.js.inc"
#include "assets/values.js.inc"
// This one runs the others, so it comes last.
#include "assets/page.js.inc"
    ;

std::string base64(const std::string& bytes) {
  std::string text(sodium_base64_encoded_len(bytes.size(), sodium_base64_VARIANT_ORIGINAL), '\0');
  sodium_bin2base64(text.data(), text.size(), reinterpret_cast<const unsigned char*>(bytes.data()),
                    bytes.size(), sodium_base64_VARIANT_ORIGINAL);
  text.pop_back();
  return text;
}

std::string element_around(std::string_view tag, std::string_view html, std::string_view style) {
  return fmt::format("<{0}{1}>{2}</{0}>\n", tag,
                     style.empty() ? "" : fmt::format(" class=\"{}\"", html_escaped(style)), html);
}

std::string linked_heading(std::string_view tag, std::string_view anchor, std::string_view text) {
  return fmt::format("<{0} id=\"{1}\"><a href=\"#{1}\">{2}</a></{0}>\n", tag, html_escaped(anchor),
                     html_escaped(text));
}

std::string finding_html(std::string_view anchor, const PageFinding& finding) {
  return fmt::format(
      "<div class=\"finding\" id=\"{0}\"><p>{1}{2} <a class=\"link\" href=\"#{0}\" "
      "aria-label=\"Link to this finding\">#</a></p>\n{3}{4}</div>\n",
      html_escaped(anchor),
      finding.badge.empty() ? "" : element("span", finding.badge, "badge " + finding.badge),
      sentence_html(finding.sentence), bullets(finding.details), finding.more_html);
}

}  // namespace

std::string sentence_html(std::string_view sentence) {
  std::string html;
  for (;;) {
    const auto open = sentence.find('`');
    const auto close = open == std::string_view::npos ? open : sentence.find('`', open + 1);
    if (close == std::string_view::npos) return html + html_escaped(sentence);
    html += fmt::format("{}<code>{}</code>", html_escaped(sentence.substr(0, open)),
                        html_escaped(sentence.substr(open + 1, close - open - 1)));
    sentence.remove_prefix(close + 1);
  }
}

std::string element(std::string_view tag, std::string_view text, std::string_view style) {
  return element_around(tag, html_escaped(text), style);
}

std::string paragraph(std::string_view sentence, std::string_view style) {
  return element_around("p", sentence_html(sentence), style);
}

std::string bullets(std::span<const std::string> sentences) {
  std::string html;
  for (const std::string& sentence : sentences)
    html += element_around("li", sentence_html(sentence), "");
  return sentences.empty() ? "" : "<ul>\n" + html + "</ul>\n";
}

std::string run_anchor(const Run& run, std::string_view name) {
  return fmt::format("run{}{}{}", run.id, name.empty() ? "" : "-", name);
}

std::string part_heading(std::string_view anchor, std::string_view text) {
  return linked_heading("h1", anchor, text);
}

std::string section_heading(std::string_view anchor, std::string_view text) {
  return linked_heading("h2", anchor, text);
}

std::string findings_list(std::string_view anchor, std::span<const PageFinding> findings,
                          std::size_t shown) {
  std::string html;
  std::string folded;
  for (std::size_t i = 0; i < findings.size(); ++i)
    (i < shown ? html : folded) += finding_html(fmt::format("{}-{}", anchor, i + 1), findings[i]);
  if (folded.empty()) return html;
  return html + "<details>" + element("summary", counted(findings.size() - shown, "more finding")) +
         folded + "</details>\n";
}

std::string figure(std::string_view anchor, std::string_view picture_html,
                   std::string_view caption) {
  return fmt::format(
      "<figure id=\"{}\"><button class=\"picture\" title=\"Open at full size\">{}</button>\n"
      "{}</figure>\n",
      html_escaped(anchor), picture_html,
      caption.empty() ? "" : element_around("figcaption", sentence_html(caption), ""));
}

std::string figure_grid(std::string_view figures_html) {
  return figures_html.empty() ? "" : element_around("div", figures_html, "plots");
}

std::string page_around(const std::string& body_html) {
  const Contents contents = contents_of(body_html);
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<title>{}rdmabench</title>\n<style>{}</style>\n</head>\n<body data-axes=\"{}\">\n"
      "<nav><details open><summary>Contents</summary><ul>\n{}</ul></details></nav>\n"
      "<main>\n{}{}</main>\n<script>'use strict';\n{}</script>\n</body>\n</html>\n",
      contents.title_html.empty() ? "" : contents.title_html + " · ", kStyle,
      html_escaped(filter_axes_json()), contents.list_html, body_html,
      paragraph(fmt::format("Written by rdmabench {}.", kVersion), "quiet colophon"), kScript);
}

ChartWriter::ChartWriter(std::filesystem::path directory) : directory_(std::move(directory)) {}

std::string ChartWriter::figure(const Chart& chart) {
  std::string png;
  try {
    png = render_png(chart);
  } catch (const std::exception& failure) {
    error_ = failure.what();
  }
  if (png.empty()) return "";
  std::string name = name_prefix_ + chart.name;
  for (int number = 2; !names_.insert(name).second; ++number)
    name = fmt::format("{}{}-{}", name_prefix_, chart.name, number);
  write_file(directory_ / (name + ".png"), png);
  const std::string description =
      (chart.scale_label.empty() ? chart.y_label : chart.scale_label) + ": " + chart.title;
  return rdmabench::figure("plot-" + name,
                           fmt::format(R"(<img alt="{}" src="data:image/png;base64,{}">)",
                                       html_escaped(description), base64(png)),
                           chart.caption);
}

std::string ChartWriter::section(std::string_view heading_html, std::string_view sentence,
                                 std::span<const Chart> charts) {
  std::string figures;
  for (const Chart& chart : charts) figures += figure(chart);
  if (figures.empty()) return "";
  return std::string(heading_html) + paragraph(sentence, "quiet") + figure_grid(figures);
}

}  // namespace rdmabench
