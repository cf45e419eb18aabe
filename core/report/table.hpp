#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/filter_data.hpp"

namespace rdmabench {

/// Text in rows and columns, for the terminal or a page. A column that no row fills is left out.
class Table {
 public:
  enum class Align { kLeft, kRight };

  void add_column(std::string heading, Align align = Align::kLeft);
  /// `style` is a CSS class for the row. With `cell`, which must live until `html` is called, the
  /// page can filter the row by any axis.
  void add_row(const std::vector<std::string>& fields, std::string style = "", RowCell cell = {});

  [[nodiscard]] bool empty() const { return rows_.empty(); }
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string markdown() const;
  [[nodiscard]] std::string html() const;

 private:
  struct Column {
    std::string heading;
    Align align;
    std::size_t width = 0;  ///< of the widest field
  };
  struct Row {
    std::string fields;  ///< all in one string to save memory, each ending with a NUL
    std::string style;
    RowCell cell;
  };

  [[nodiscard]] std::vector<std::string> headings() const;

  std::vector<Column> columns_;
  std::vector<Row> rows_;
};

std::string html_escaped(std::string_view text);
std::string markdown_escaped(std::string_view text);

}  // namespace rdmabench
