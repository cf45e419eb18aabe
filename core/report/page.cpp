#include "report/page.hpp"

#include <fmt/format.h>
#include <sodium.h>

#include "base/version.hpp"
#include "report/plot.hpp"
#include "report/table.hpp"
#include "system/file.hpp"

namespace rdmabench {
namespace {

constexpr std::string_view kStyle = R"(
body { font: 15px/1.5 system-ui, "Liberation Sans", sans-serif; color: #1b1b1b; background: #fff;
       max-width: 1180px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h1 { font-size: 1.1em; color: #555; margin: 0 }
h2 { margin: .4em 0 }
section + section { margin-top: 3em; border-top: 2px solid #ddd; padding-top: 1em }
h3 { margin: 1.8em 0 .4em }
.quiet { color: #555; margin: .2em 0 }
.verdict, .caveat { padding: .6em 1em; margin: .6em 0; border-left: 5px solid #0072B2; background: #eef5fa }
.verdict { font-size: 1.2em }
.verdict.bad { border-color: #D55E00; background: #fdf0e7 }
.caveat, .verdict.warn { border-color: #E69F00; background: #fff8e6 }
.finding { margin: .8em 0; padding-left: 1em; border-left: 3px solid #ddd }
.finding p, .finding ul { margin: .2em 0 }
.badge { padding: .05em .5em; margin-right: .5em; border-radius: 3px; background: #e8e8e8; font-weight: bold }
.badge.gap, .badge.regression { background: #a34700; color: #fff }
.badge.suspect, .badge.missing { background: #F0E442 }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(480px, 100%), 1fr)); gap: 1em }
.plots img { width: 100% }
.scroll { overflow: auto; max-height: 70vh }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2em .7em; text-align: left; border-bottom: 1px solid #e4e4e4; overflow-wrap: normal }
th { position: sticky; top: 0; background: #f3f3f3; cursor: pointer; white-space: nowrap }
th[aria-sort=ascending]::after { content: " ▲" }
th[aria-sort=descending]::after { content: " ▼" }
.n { text-align: right; white-space: nowrap }
tr.gap, tr.regression, tr.failed { background: #fdf0e7 }
tr.suspect { background: #fff8e6 }
tr.gap td:last-child, tr.regression td:last-child, tr.failed td:last-child { font-weight: bold; color: #a34700 }
tr.skipped, tr.missing { color: #666 }
input { font: inherit; width: 22em; max-width: 90%; margin: .3em .8em .3em 0; padding: .2em .4em }
summary { color: #555; cursor: pointer }
pre { background: #f6f6f6; padding: .6em 1em; margin: .3em 0; white-space: pre-wrap }
@media print { .scroll { max-height: none } input { display: none } img, .finding { break-inside: avoid } }
)";

constexpr std::string_view kScript = R"(
const units = {KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30};
const number = text => parseFloat(text.replace('~', '')) * (units[text.split(' ')[1]] || 1);
for (const table of document.querySelectorAll('.scroll table')) {
  const rows = [...table.tBodies[0].rows];
  for (const head of table.tHead.rows[0].cells) {
    head.tabIndex = 0;
    head.onkeydown = event => event.key === 'Enter' && head.click();
    head.onclick = () => {
      const sign = head.getAttribute('aria-sort') === 'ascending' ? -1 : 1;
      for (const other of head.parentNode.cells) other.removeAttribute('aria-sort');
      head.setAttribute('aria-sort', sign > 0 ? 'ascending' : 'descending');
      const text = row => row.cells[head.cellIndex].textContent;
      const order = head.className === 'n' ? (a, b) => number(a) - number(b) : (a, b) => a.localeCompare(b);
      rows.sort((a, b) => !text(a) - !text(b) || sign * order(text(a), text(b)) || 0);
      table.tBodies[0].replaceChildren();
      for (const row of rows) table.tBodies[0].append(row);
    };
  }
  if (rows.length < 5) continue;
  const filter = Object.assign(document.createElement('input'), {type: 'search', placeholder: 'Filter, as in: read dmabuf qps=16'});
  const count = Object.assign(document.createElement('span'), {className: 'quiet'});
  const names = [...table.tHead.rows[0].cells].map(head => head.textContent.toLowerCase());
  filter.setAttribute('aria-label', 'Filter the table');
  filter.oninput = () => {
    const words = filter.value.toLowerCase().split(' ').filter(word => word);
    for (const row of rows) {
      const fields = [...row.cells].map(cell => cell.textContent.toLowerCase());
      const exact = fields.map((field, i) => names[i] + '=' + field.replaceAll(' ', ''));
      row.hidden = !words.every(word => exact.includes(word) || fields.some(field => field.includes(word)));
    }
    count.textContent = rows.filter(row => !row.hidden).length + ' of ' + rows.length + ' rows';
  };
  table.parentNode.before(filter, count);
}
)";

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
