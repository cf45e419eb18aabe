// Lets the reader sort a table by a column, and filter its rows.
/* global FilterError, compileFilter, printedNumber, readSetting, writeSetting */
/* exported makeInteractive */

/** A browser takes seconds to lay out 10,000 rows, so the rest wait for "Show all". */
const MAX_ROWS_SHOWN = 1000;
const MIN_ROWS_FOR_FILTER = 5;
/** A table with more columns wraps its rows on a phone. */
const MAX_COLUMNS_ON_PHONE = 3;

/**
 * core/report/filter_data.hpp describes the attributes that this reads.
 * @param {HTMLTableElement} table
 * @returns {TableData}
 */
function readTable(table) {
  /** @type {(number | string | null)[]} */
  const shared = JSON.parse(table.dataset.shared || '[]');
  const completed = (/** @type {Cell} */ varying) => {
    let next = 0;
    return shared.map(value => value === null ? varying[next++] : value);
  };
  const rows = [...table.tBodies[0].rows].map(element => {
    const fields = [];
    for (let field = element.firstChild; field; field = field.nextSibling) fields.push(field.textContent || '');
    const cells = JSON.parse(element.getAttribute('data-cell') || '[]').map(completed);
    return {element, fields, text: `\t${fields.join('\t').toLowerCase()}\t`, cells};
  });
  const columns = [...table.rows[0].cells].map(head =>
    ({heading: head.textContent || '', numeric: head.classList.contains('n')}));
  return {axes: shared.length > 0 ? JSON.parse(document.body.dataset.axes || '[]') : [], columns, rows};
}

/**
 * Fields without a value go last in either direction.
 * @param {TableData} data
 * @param {number} index The column's.
 * @param {boolean} descending
 */
function sortedRows({columns, rows}, index, descending) {
  const {numeric} = columns[index];
  const byText = new Intl.Collator('en', {numeric: true}).compare;
  const keyed = rows.map(row => ({row, text: row.fields[index], number: printedNumber(row.fields[index])}));
  const filled = (/** @type {typeof keyed[0]} */ key) => numeric ? !Number.isNaN(key.number) : key.text !== '';
  const sorted = keyed.filter(filled).sort((a, b) =>
    (descending ? -1 : 1) * (numeric ? a.number - b.number : byText(a.text, b.text)));
  return [...sorted, ...keyed.filter(key => !filled(key))].map(key => key.row);
}

/**
 * Gives the fields their alignment, and the labels that a phone shows.
 * @param {HTMLTableRowElement} element
 * @param {Column[]} columns
 */
function labelFields(element, columns) {
  if (element.cells[0].hasAttribute('data-label')) return;
  [...element.cells].forEach((field, index) => {
    field.setAttribute('data-label', columns[index].heading);
    if (columns[index].numeric) field.className = 'n';
  });
}

class TableView {
  /**
   * @param {HTMLTableElement} table
   * @param {string} name Its name in the address.
   * @param {string} anchor Its section's.
   */
  constructor(table, name, anchor) {
    this.table = table;
    this.name = name;
    this.anchor = anchor;
    this.data = readTable(table);
    this.heads = [...table.rows[0].cells];
    this.sorted = this.data.rows;
    /** A column's heading, after a `-` if the largest comes first. */
    this.sort = '';
    /** @type {Row[] | null} */
    this.shown = null;
    this.limit = MAX_ROWS_SHOWN;
    this.input = document.createElement('input');
    this.count = document.createElement('output');
    this.showAll = document.createElement('button');

    table.classList.toggle('wraps', this.heads.length > MAX_COLUMNS_ON_PHONE);
    this.input.value = readSetting(`${name}.filter`);
    if (this.data.rows.length >= MIN_ROWS_FOR_FILTER || this.input.value) this.addFilter();
    this.heads.forEach((head, index) => this.addSortButton(head, index));
    this.sortBy(readSetting(`${name}.sort`));
  }

  addFilter() {
    Object.assign(this.input, {
      type: 'search', autocomplete: 'off', autocapitalize: 'off', spellcheck: false,
      placeholder: this.data.axes.length > 0 ? 'Filter, as in: write size>=64K qps=1,16' : 'Filter',
    });
    this.input.setAttribute('aria-label', 'Filter the table');
    this.input.addEventListener('input', () => {
      this.limit = MAX_ROWS_SHOWN;
      this.render();
      writeSetting(`${this.name}.filter`, this.input.value, this.anchor);
    });
    this.showAll.textContent = 'Show all';
    this.showAll.addEventListener('click', () => {
      this.input.focus(); // the button is about to go
      this.limit = Infinity;
      this.render();
    });
    const bar = document.createElement('div');
    bar.className = 'filter';
    bar.append(this.input, this.count, this.showAll);
    (this.table.parentElement || this.table).before(bar);
  }

  /**
   * It sorts upward, then downward, then returns to the report's own order.
   * @param {HTMLElement} head
   * @param {number} index
   */
  addSortButton(head, index) {
    const button = document.createElement('button');
    button.append(...head.childNodes);
    head.append(button);
    head.addEventListener('click', () => {
      const up = this.sortName(index);
      this.sortBy(this.sort === up ? `-${up}` : this.sort === `-${up}` ? '' : up);
      writeSetting(`${this.name}.sort`, this.sort, this.anchor);
    });
  }

  /**
   * The heading, unless that is ambiguous: a run's label can be one.
   * @param {number} index
   */
  sortName(index) {
    const {heading} = this.data.columns[index];
    const unique = this.data.columns.filter(column => column.heading === heading).length === 1;
    return unique && /^[^-]/.test(heading) ? heading : `column ${index + 1}`;
  }

  /** @param {string} sort */
  sortBy(sort) {
    const descending = sort.startsWith('-');
    const index = this.heads.findIndex((_, at) => this.sortName(at) === sort.slice(descending ? 1 : 0));
    this.sort = sort;
    this.sorted = index < 0 ? this.data.rows : sortedRows(this.data, index, descending);
    for (const head of this.heads) head.removeAttribute('aria-sort');
    if (index >= 0) this.heads[index].setAttribute('aria-sort', descending ? 'descending' : 'ascending');
    this.render();
  }

  /**
   * Most keystrokes leave the same rows, and then cost no layout.
   * @param {Row[]} rows
   */
  showRows(rows) {
    const {shown} = this;
    if (shown && rows.length === shown.length && rows.every((row, index) => row === shown[index])) return;
    this.shown = rows;
    const body = this.table.tBodies[0];
    body.replaceChildren();
    for (const {element} of rows) {
      labelFields(element, this.data.columns);
      body.append(element);
    }
  }

  render() {
    /** @type {Row[]} */
    let matching = [];
    let mistake = '';
    try {
      matching = this.sorted.filter(compileFilter(this.input.value, this.data));
    } catch (error) {
      if (!(error instanceof FilterError)) throw error;
      mistake = error.message;
    }
    const shown = matching.slice(0, this.limit);
    this.showRows(shown);
    const cut = shown.length < matching.length;
    this.count.textContent = mistake ||
      `${matching.length} of ${this.sorted.length} rows${cut ? `; the first ${shown.length} are shown` : ''}`;
    this.input.setAttribute('aria-invalid', String(mistake !== ''));
    this.showAll.hidden = !cut;
  }
}

/**
 * A table takes its name from the heading before it. A second one there gets a number.
 * @param {Iterable<Element>} headingsAndTables In the page's order.
 */
function makeInteractive(headingsAndTables) {
  let anchor = '';
  let count = 0;
  for (const element of headingsAndTables) {
    if (element instanceof HTMLTableElement) {
      new TableView(element, ++count === 1 ? anchor : `${anchor}.${count}`, anchor);
    } else {
      anchor = element.id;
      count = 0;
    }
  }
}
