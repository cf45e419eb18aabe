#include "report/page.hpp"

#include <fmt/format.h>
#include <sodium.h>

#include "base/version.hpp"
#include "report/plot.hpp"
#include "report/table.hpp"
#include "system/file.hpp"

namespace rdmabench {
namespace {

constexpr std::string_view kStyle =
#include "assets/page.css.inc"
    ;

constexpr std::string_view kScript =
#include "assets/page.js.inc"
    ;

std::string base64(const std::string& bytes) {
  std::string text(sodium_base64_encoded_len(bytes.size(), sodium_base64_VARIANT_ORIGINAL), '\0');
  sodium_bin2base64(text.data(), text.size(), reinterpret_cast<const unsigned char*>(bytes.data()),
                    bytes.size(), sodium_base64_VARIANT_ORIGINAL);
  text.pop_back();
  return text;
}

}  // namespace

std::string element(std::string_view tag, std::string_view text, std::string_view style) {
  return fmt::format("<{0}{1}>{2}</{0}>\n", tag,
                     style.empty() ? "" : fmt::format(" class=\"{}\"", style), html_escaped(text));
}

std::string bullets(std::span<const std::string> texts) {
  std::string html;
  for (const std::string& text : texts) html += element("li", text);
  return texts.empty() ? "" : "<ul>\n" + html + "</ul>\n";
}

std::string page_around(const std::string& body) {
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<title>rdmabench report</title>\n<style>{}</style>\n</head>\n<body>\n"
      "<h1>rdmabench report</h1>\n{}{}<script>{}</script>\n</body>\n</html>\n",
      kStyle, body, element("p", fmt::format("Written by rdmabench {}.", kVersion), "quiet"),
      kScript);
}

ChartWriter::ChartWriter(std::filesystem::path directory) : directory_(std::move(directory)) {}

std::string ChartWriter::image(const Chart& chart) {
  std::string png;
  try {
    png = render_png(chart);
  } catch (const std::exception& failure) {
    error_ = failure.what();
  }
  if (png.empty()) return "";
  write_file(directory_ / (chart.name + ".png"), png);
  return fmt::format("<img alt=\"{}\" src=\"data:image/png;base64,{}\">\n",
                     html_escaped((chart.scale_label.empty() ? chart.y_label : chart.scale_label) +
                                  ": " + chart.title),
                     base64(png));
}

std::string ChartWriter::section(std::string_view heading, std::string_view text,
                                 std::span<const Chart> charts) {
  std::string images;
  for (const Chart& chart : charts) images += image(chart);
  if (images.empty()) return "";
  return (heading.empty() ? "" : element("h3", heading)) + element("p", text, "quiet") +
         "<div class=\"plots\">\n" + images + "</div>\n";
}

}  // namespace rdmabench
