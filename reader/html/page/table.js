// A table that sorts and filters, and adds rows as they scroll into view.

const ROWS_AT_ONCE = 100;

/**
 * @typedef {object} Column
 * @property {string} label
 * @property {string} className "text" for one that is sorted and filtered as text
 * @property {(row: number) => Cell} value
 * @property {(row: number) => Content} show
 * @property {string} [hint]
 */

/**
 * @typedef {object} Sheet
 * @property {string} title
 * @property {number} rowCount
 * @property {() => Column[]} columns
 * @property {{column: number, descending: boolean}} order column -1 keeps the rows' own order
 * @property {boolean} listsFunctions whether a row's number is a function's
 */

/** @param {Column} column @returns {boolean} */
function isTextColumn(column) {
  return column.className.includes('text');
}

/** @param {Cell} a @param {Cell} b @param {number} sign @returns {number} with nulls last */
function compareCells(a, b, sign) {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  return a === b ? 0 : a < b ? -sign : sign;
}

class Table {
  /** @param {Sheet[]} sheets */
  constructor(sheets) {
    this.sheet = sheets[0];
    this.view = byId('table');
    this.filter = inputById('filter');
    this.body = element('tbody', '');
    /** @type {Column[]} */
    this.columns = [];
    /** @type {number[]} */
    this.rows = [];

    this.tabs = new Map(sheets.map((sheet) =>
      [sheet, button('', () => this.turnTo(sheet), sheet.title)]));
    for (const tab of this.tabs.values()) tab.setAttribute('role', 'tab');
    fill(byId('tabs'), [...this.tabs.values()]);
    this.listen();
    watch(['metric'], () => this.render());
    watch(['selected'], () => this.markSelected());
  }

  listen() {
    const { view, filter } = this;
    filter.addEventListener('input', () => this.render());
    filter.addEventListener('keydown', (event) => {
      if (event.key !== 'Enter' && event.key !== 'ArrowDown') return;
      event.preventDefault();
      this.enterRow(0);
    });
    view.addEventListener('scroll', () => {
      if (view.scrollTop + 2 * view.clientHeight > view.scrollHeight) this.addRows();
    });
  }

  /** @param {Sheet} sheet */
  turnTo(sheet) {
    this.sheet = sheet;
    this.filter.value = '';
    this.render();
  }

  /** @param {number} column */
  sortBy(column) {
    const { order } = this.sheet;
    order.descending = order.column === column
      ? !order.descending
      : !isTextColumn(this.columns[column]);
    order.column = column;
    this.render();
    this.view.querySelectorAll('button')[column].focus();
  }

  /** @returns {number[]} */
  chosenRows() {
    const { order, rowCount } = this.sheet;
    const query = this.filter.value.trim(), matches = matcherOf(query);
    const texts = this.columns.filter(isTextColumn);
    const rows = Array.from({ length: rowCount }, (_, row) => row)
      .filter((row) => !query || texts.some(({ value }) => matches(String(value(row) ?? ''))));
    if (order.column < 0) return rows;
    const { value } = this.columns[order.column];
    return rows.sort((a, b) => compareCells(value(a), value(b), order.descending ? -1 : 1));
  }

  render() {
    const { sheet } = this;
    for (const [own, tab] of this.tabs) tab.setAttribute('aria-selected', String(own === sheet));
    this.columns = sheet.columns();
    this.rows = this.chosenRows();
    const part = this.rows.length < sheet.rowCount ? `${formatExact(this.rows.length)} of ` : '';
    byId('row-count').textContent = part + plural(sheet.rowCount, 'row');
    const head = element('tr', '', ...this.columns.map((_, index) => this.heading(index)));
    this.body.replaceChildren();
    fill(this.view, [element('table', '', element('thead', '', head), this.body)]);
    this.view.scrollTop = 0;
    this.addRows();
  }

  /** @param {number} index @returns {HTMLElement} */
  heading(index) {
    const column = this.columns[index], { order } = this.sheet;
    const sorter = titled(button('', () => this.sortBy(index), column.label), column.hint ?? '');
    const cell = element('th', isTextColumn(column) ? 'text' : '', sorter);
    if (order.column === index) {
      cell.setAttribute('aria-sort', order.descending ? 'descending' : 'ascending');
    }
    return cell;
  }

  addRows() {
    const first = this.body.rows.length;
    this.rows.slice(first, first + ROWS_AT_ONCE).forEach((row, offset) => {
      this.body.append(this.line(row, first + offset));
    });
    this.markSelected();
  }

  /** @param {number} row @param {number} position @returns {HTMLElement} */
  line(row, position) {
    const cells = this.columns.map((column) => {
      const cell = element('td', column.className, column.show(row));
      return isTextColumn(column) ? titled(cell, String(column.value(row) ?? '')) : cell;
    });
    const line = element('tr', this.sheet.listsFunctions ? 'opens' : '', ...cells);
    line.tabIndex = position === 0 ? 0 : -1;
    line.addEventListener('click', () => this.enterRow(position));
    line.addEventListener('keydown', (event) => {
      const step = { ArrowUp: -1, ArrowDown: 1, Enter: 0 }[event.key];
      if (step === undefined || hasModifier(event)) return;
      event.preventDefault();
      this.enterRow(position + step);
    });
    return line;
  }

  /** @param {number} position */
  enterRow(position) {
    if (position >= this.body.rows.length) this.addRows();
    if (!this.body.rows[position]) return;
    this.body.rows[position].focus();
    if (this.sheet.listsFunctions) choose('selected', this.rows[position]);
  }

  markSelected() {
    if (!this.sheet.listsFunctions) return;
    Array.from(this.body.rows).forEach((line, position) => {
      line.setAttribute('aria-current', String(this.rows[position] === state.selected));
    });
  }
}
