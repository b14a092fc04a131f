// Gives a table's columns their widths, and leaves out those for which the window has no room.

const NARROWEST_STRETCH = 150; // pixels
const EASY_STRETCH = 210; // for which an optional column gives way
const SHARED_STRETCH = 170; // likewise, if several stretch
const WIDEST_COLUMN = 260;
const CELL_PADDING = 17;
const FIRST_INDENT = 10;
const SORT_ARROW = 13;
const BAR_ROOM = 38;
const SHARE_ROOM = 56;
const TEXTS_MEASURED = 8;

const measuringPen = /** @type {CanvasRenderingContext2D} */ (
  document.createElement('canvas').getContext('2d'));

/** All digits are equally wide in a table, but not on a canvas.
 * @param {string} text @param {string} font its weight and size @returns {number} pixels */
function measureText(text, font) {
  measuringPen.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  return measuringPen.measureText(text.replace(/\d/g, '0')).width;
}

/** @param {string[]} texts a heading and its cells @returns {number} pixels */
function widthForText([heading, ...cells]) {
  const longest = cells.sort((a, b) => b.length - a.length).slice(0, TEXTS_MEASURED);
  const width = Math.max(measureText(heading, '600 12px') + SORT_ARROW,
    ...longest.map((text) => measureText(text, '13px')));
  return Math.min(WIDEST_COLUMN, Math.ceil(width) + CELL_PADDING);
}

/** It suits every metric, so that choosing another moves nothing.
 * @param {string} heading @param {string} sign @returns {number} pixels */
function widthForValues(heading, sign) {
  const samples = profile.metrics.flatMap(({ unit }) =>
    [88.8, 88888, 8888e3, 88888e3].map((value) => `~${sign}${formatValue(value, unit)}`));
  return widthForText([heading, ...samples]);
}

/** @param {string} sign @returns {number} pixels for a value, a bar and a share */
function widthForShares(sign) {
  return widthForValues('', sign) + BAR_ROOM + SHARE_ROOM;
}

/** @param {Column} column @param {string} name @returns {boolean} */
function hasClass(column, name) {
  return column.className.split(' ').includes(name);
}

/**
 * The optional columns go first, from the right, then the bars, then the secondary columns.
 * @param {Column[]} columns @param {number} room pixels
 * @returns {{widths: (number | null)[], least: number, hasBars: boolean}} a width is null for a
 *   column that is left out, and 0 for one that stretches
 */
function fitColumns(columns, room) {
  /** @type {(number | null)[]} */
  const widths = columns.map(({ width }, at) => width && width + (at === 0 ? FIRST_INDENT : 0));
  /** @returns {number} */
  const least = (stretch = NARROWEST_STRETCH) => widths.filter((width) => width !== null)
    .reduce((sum, width) => sum + (width || stretch), 0);
  /** @param {string} name @param {number} stretch */
  const drop = (name, stretch) => {
    for (let at = columns.length - 1; at >= 0 && least(stretch) > room; at--) {
      if (hasClass(columns[at], name)) widths[at] = null;
    }
  };
  const stretching = columns.filter(({ width }) => !width).length;
  drop('optional', stretching > 1 ? SHARED_STRETCH : EASY_STRETCH);
  const hasBars = least() <= room;
  columns.forEach((column, at) => {
    if (!hasBars && hasClass(column, 'barred')) widths[at] &&= column.width - BAR_ROOM;
  });
  drop('secondary', NARROWEST_STRETCH);
  return { widths, least: least(), hasBars };
}
