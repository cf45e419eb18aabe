// Lets the reader sort each table of the report by a column, and filter its rows.
const bytesPerUnit = {KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30};
const numberIn = text => parseFloat(text.replace('~', '')) * (bytesPerUnit[text.split(' ')[1]] || 1);

// Empty fields go last in either direction. Numeric columns have the class "n".
function makeSortable(table, rows) {
  for (const head of table.tHead.rows[0].cells) {
    head.tabIndex = 0;
    head.onkeydown = event => event.key === 'Enter' && head.click();
    head.onclick = () => {
      const sign = head.getAttribute('aria-sort') === 'ascending' ? -1 : 1;
      for (const other of head.parentNode.cells) other.removeAttribute('aria-sort');
      head.setAttribute('aria-sort', sign > 0 ? 'ascending' : 'descending');
      const text = row => row.cells[head.cellIndex].textContent;
      const order =
          head.className === 'n' ? (a, b) => numberIn(a) - numberIn(b) : (a, b) => a.localeCompare(b);
      rows.sort((a, b) => !text(a) - !text(b) || sign * order(text(a), text(b)) || 0);
      table.tBodies[0].replaceChildren();
      for (const row of rows) table.tBodies[0].append(row);
    };
  }
}

// A row stays if each word of the filter is part of a field, or is exactly "column=field".
function addFilter(table, rows) {
  const filter = Object.assign(document.createElement('input'),
                               {type: 'search', placeholder: 'Filter, as in: read dmabuf qps=16'});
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

for (const table of document.querySelectorAll('.scroll table')) {
  const rows = [...table.tBodies[0].rows];
  makeSortable(table, rows);
  if (rows.length >= 5) addFilter(table, rows);
}
