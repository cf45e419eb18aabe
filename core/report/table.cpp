#include "report/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace rdmabench {
namespace {

constexpr std::size_t kMaxRowsWithEndTags = 1000;

std::size_t characters_in(std::string_view utf8) {
  return static_cast<std::size_t>(std::ranges::count_if(
      utf8, [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80; }));
}

/// Empty if the value is.
std::string attribute(std::string_view name, std::string_view value) {
  return value.empty() ? "" : fmt::format(" {}=\"{}\"", name, html_escaped(value));
}

}  // namespace

void Table::add_column(std::string heading, Align align) {
  columns_.push_back({std::move(heading), align});
}

void Table::add_row(const std::vector<std::string>& fields, std::string style, RowCell cell) {
  Row& row = rows_.emplace_back(Row{"", std::move(style), cell});
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    columns_[i].width = std::max(columns_[i].width, characters_in(fields.at(i)));
    row.fields += printable(fields[i]) + '\0';
  }
}

std::vector<std::string> Table::headings() const {
  std::vector<std::string> all(columns_.size());
  std::ranges::transform(columns_, all.begin(), &Column::heading);
  return all;
}

std::string Table::text() const {
  std::string out;
  const auto add_line = [&](const std::vector<std::string>& fields) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const Column& column = columns_[i];
      if (column.width == 0) continue;
      const std::string& field = fields[i];
      const std::string padding(
          std::max(column.width, characters_in(column.heading)) - characters_in(field), ' ');
      out += column.align == Align::kLeft ? field + padding : padding + field;
      out += "  ";
    }
    out.erase(out.find_last_not_of(' ') + 1);
    out += '\n';
  };
  add_line(headings());
  for (const Row& row : rows_) add_line(split(row.fields, '\0'));
  return out;
}

std::string Table::markdown() const {
  const auto line = [&](const auto& field_of_column) {
    std::string out = "|";
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].width > 0) out += " " + field_of_column(i) + " |";
    }
    return out + "\n";
  };
  std::string out = line([&](std::size_t i) { return markdown_escaped(columns_[i].heading); }) +
                    line([&](std::size_t i) {
                      return std::string(columns_[i].align == Align::kRight ? "--:" : "---");
                    });
  for (const Row& row : rows_) {
    const std::vector<std::string> fields = split(row.fields, '\0');
    out += line([&](std::size_t i) { return markdown_escaped(fields[i]); });
  }
  return out;
}

// A table can have 100,000 rows, so a field carries no attribute. assets/table.js gives each the
// alignment of its column when it first shows the row.
std::string Table::html() const {
  std::vector<RowCell> cells(rows_.size());
  std::ranges::transform(rows_, cells.begin(), &Row::cell);
  const FilterData data = filter_data(cells);

  // HTML lets a field's end tag be left out, which takes a quarter off a large table.
  const std::string_view end_tag = rows_.size() > kMaxRowsWithEndTags ? "" : "</td>";

  std::string out = fmt::format("<div class=\"scroll\"><table{}>\n<thead><tr>",
                                attribute("data-shared", data.shared_json));
  for (const Column& column : columns_) {
    if (column.width == 0) continue;
    out += fmt::format("<th{}>{}</th>", column.align == Align::kRight ? " class=\"n\"" : "",
                       html_escaped(column.heading));
  }
  out += "</tr></thead>\n<tbody>\n";
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    out += fmt::format("<tr{}{}>", attribute("class", rows_[row].style),
                       attribute("data-cell", data.rows_json[row]));
    const std::vector<std::string> fields = split(rows_[row].fields, '\0');
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].width > 0) out += "<td>" + html_escaped(fields[i]).append(end_tag);
    }
    out += "</tr>\n";
  }
  return out + "</tbody></table></div>\n";
}

std::string markdown_escaped(std::string_view text) {
  const std::string escaped = html_escaped(printable(text));
  const auto in_word = [&](std::size_t at) {
    return at < escaped.size() && std::isalnum(static_cast<unsigned char>(escaped[at])) != 0;
  };
  std::string out;
  for (std::size_t at = 0; at < escaped.size(); ++at) {
    const bool marks = escaped[at] == '_' ? !in_word(at - 1) || !in_word(at + 1)
                                          : std::string_view("\\`*[]|#~$@").find(escaped[at]) !=
                                                std::string_view::npos;
    out.append(marks ? "\\" : "").push_back(escaped[at]);
  }
  return out;
}

std::string html_escaped(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (c == '<') {
      out += "&lt;";
    } else if (c == '>') {
      out += "&gt;";
    } else if (c == '&') {
      out += "&amp;";
    } else if (c == '"') {
      out += "&quot;";
    } else {
      out += c == '\0' ? ' ' : c;
    }
  }
  return out;
}

}  // namespace rdmabench
