// A table that sorts and filters, and adds rows as they scroll into view.

const ROWS_AT_ONCE = 100;

/**
 * @typedef {object} Column
 * @property {string} label
 * @property {string} className "text" if it is sorted as text; see also fitColumns
 * @property {number} width in pixels, so that no filter moves it; 0 takes the room that is left
 * @property {(row: number) => Cell} value
 * @property {(row: number) => Content} show
 * @property {string} [hint]
 */

/**
 * @typedef {object} Sheet
 * @property {string} title
 * @property {() => number[]} rows in their usual order
 * @property {() => Column[]} columns
 * @property {(query: string) => (row: number) => boolean} matcher for the filter
 * @property {string} [sort] the usual order, as in the state, if a column gives it
 * @property {boolean} [followsScope] whether choosing a thread changes it
 * @property {boolean} [followsSelection] whether choosing a function does
 * @property {() => string} [caption] a line above the table
 * @property {string} [hint] what choosing a row does
 * @property {(row: number) => Partial<State> | null} choice what a row stands for
 * @property {() => void} [reveal] brings the chosen one into view, even if it was chosen before
 * @property {number} [fullCount] of rows, if the page does not hold all
 * @property {(row: number) => void} [open] for Enter and a double-click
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

/** @param {string} title */
function turnToSheet(title) {
  choose({ sheet: title, filter: '', sort: '', enlarged: false });
}

class Table {
  /** @param {Sheet[]} sheets */
  constructor(sheets) {
    this.sheets = sheets;
    this.sheet = sheets[0];
    this.view = byId('table');
    this.body = element('tbody', '');
    /** @type {Column[]} */
    this.columns = [];
    /** @type {number[]} */
    this.rows = [];

    this.tabs = sheets.map(({ title }) => button('', () => turnToSheet(title), title));
    for (const tab of this.tabs) tab.setAttribute('role', 'tab');
    fill(byId('tabs'), this.tabs);
    this.listen();
    watch(['sheet', 'sort', 'filter', 'metric', 'only'], (changed) => {
      // Choosing a thread must not rebuild the list of threads under the keyboard's focus.
      if (this.sheet.followsScope || !isSame(changed, ['only'])) this.render();
    });
    watch(['selected'], () => this.sheet.followsSelection && this.render());
    watch(['selected', 'only', 'slow'], () => this.markChosen());
  }

  listen() {
    const { view } = this;
    bindInput('filter', 'filter');
    byId('filter').addEventListener('keydown', (event) =>
      dispatchKey(event, { Enter: () => this.enterRow(0), ArrowDown: () => this.enterRow(0) }));
    new ResizeObserver(() => this.fit()).observe(view);
    view.addEventListener('scroll', () => {
      if (view.scrollTop + 2 * view.clientHeight > view.scrollHeight) this.addRows();
    });
  }

  /** @returns {{column: Column | undefined, descending: boolean}} */
  order() {
    const sort = state.sort || (this.sheet.sort ?? ''), descending = sort.startsWith('-');
    const label = descending ? sort.slice(1) : sort;
    return { column: this.columns.find((column) => column.label === label), descending };
  }

  /** @param {Column} column */
  sortBy(column) {
    const order = this.order(), index = this.columns.indexOf(column);
    const descending = order.column === column ? !order.descending : !isTextColumn(column);
    choose({ sort: (descending ? '-' : '') + column.label });
    this.view.querySelectorAll('button')[index].focus();
  }

  /** @returns {number[]} */
  chosenRows() {
    const { column, descending } = this.order();
    const rows = this.sheet.rows().filter(this.sheet.matcher(state.filter));
    if (!column) return rows;
    return rows.sort((a, b) => compareCells(column.value(a), column.value(b), descending ? -1 : 1));
  }

  render() {
    const { sheets } = this;
    const sheet = (this.sheet = sheets.find(({ title }) => title === state.sheet) ?? sheets[0]);
    this.tabs.forEach((tab, index) => { tab.ariaSelected = String(sheets[index] === sheet); });
    this.columns = sheet.columns();
    this.rows = this.chosenRows();
    const all = sheet.fullCount ?? sheet.rows().length;
    const part = this.rows.length < all ? `${formatExact(this.rows.length)} of ` : '';
    byId('row-count').textContent = part + plural(all, 'row');
    byId('sheet-hint').textContent = sheet.hint ?? '';
    const head = element('tr', '', ...this.columns.map((column) => this.heading(column)));
    const table = element('table', '', element('thead', '', head), this.body);
    this.body.replaceChildren();
    fill(this.view, [sheet.caption ? element('p', 'caption', sheet.caption()) : null, table]);
    this.view.scrollTop = 0;
    this.addRows();
  }

  fit() {
    const table = this.view.querySelector('table');
    const { widths, least, hasBars } = fitColumns(this.columns, this.view.clientWidth);
    table.style.minWidth = `${least}px`;
    table.classList.toggle('barless', !hasBars);
    for (const { cells } of table.rows) {
      widths.forEach((width, at) => { cells[at].hidden = width === null; });
    }
    widths.forEach((width, at) => { table.rows[0].cells[at].style.width = width ? `${width}px` : ''; });
  }

  /** @param {Column} column @returns {HTMLElement} */
  heading(column) {
    const order = this.order();
    const sorter = titled(button('', () => this.sortBy(column), column.label), column.hint ?? '');
    const cell = element('th', column.className.replace(/code|muted/g, ''), sorter);
    if (order.column === column) cell.ariaSort = order.descending ? 'descending' : 'ascending';
    return cell;
  }

  addRows() {
    const first = this.body.rows.length;
    this.rows.slice(first, first + ROWS_AT_ONCE).forEach((row, offset) => {
      this.body.append(this.line(row, first + offset));
    });
    this.fit();
    this.markChosen();
  }

  /** @param {number} row @param {number} position @returns {HTMLElement} */
  line(row, position) {
    const cells = this.columns.map((column) => {
      const cell = element('td', column.className, column.show(row));
      return isTextColumn(column) ? titled(cell, String(column.value(row) ?? '')) : cell;
    });
    const line = element('tr', this.sheet.choice(row) ? 'opens' : '', ...cells);
    const open = () => {
      this.enterRow(position);
      this.sheet.open?.(row);
    };
    line.tabIndex = position === 0 ? 0 : -1;
    line.addEventListener('click', () => this.enterRow(position));
    line.addEventListener('dblclick', open);
    line.addEventListener('keydown', (event) => dispatchKey(event, {
      ArrowUp: () => this.enterRow(position - 1),
      ArrowDown: () => this.enterRow(position + 1),
      Enter: open,
    }));
    return line;
  }

  /** @param {number} position */
  enterRow(position) {
    if (position >= this.body.rows.length) this.addRows();
    if (!this.body.rows[position]) return;
    this.body.rows[position].focus();
    choose(this.sheet.choice(this.rows[position]) ?? {});
    this.sheet.reveal?.();
  }

  /** A row is current if the first of the things that it stands for is. */
  markChosen() {
    Array.from(this.body.rows).forEach((line, position) => {
      const choice = this.sheet.choice(this.rows[position]) ?? {};
      const [key] = /** @type {(keyof State)[]} */ (Object.keys(choice));
      line.ariaCurrent = String(key !== undefined && choice[key] === state[key]);
    });
  }
}
