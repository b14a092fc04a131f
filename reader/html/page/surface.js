// A canvas of labelled boxes in rows: what the graph and the timeline have in common.

const ROW_HEIGHT = 19;
const NARROWEST_ROUNDED = 8;
const NARROWEST_LABEL = 38;
const LABEL_PADDING = 5;

/** Scrolls no further than it takes to show a row.
 * @param {HTMLElement} viewport @param {number} top @param {number} [covered] pixels at the top */
function scrollToRow(viewport, top, covered = 0) {
  const least = top + ROW_HEIGHT - viewport.clientHeight;
  viewport.scrollTop = Math.min(top - covered, Math.max(viewport.scrollTop, least));
}

class Surface {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    this.font = `11px ${getComputedStyle(canvas).getPropertyValue('--mono')}`;
    this.width = this.height = this.letterWidth = 0;
    /** @type {string[]} */
    this.colours = [];
    /** @type {CanvasPattern | string} */
    this.hatch = '';
  }

  /** @param {number} width @param {number} height in CSS pixels */
  resize(width, height) {
    this.width = width;
    this.height = height;
    this.canvas.width = Math.round(width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    this.canvas.style.width = `${width}px`;
    this.canvas.style.height = `${height}px`;
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = this.font;
    this.pen.textBaseline = 'middle';
    this.letterWidth = this.pen.measureText('m').width;
  }

  /** @param {string[]} colours by function */
  recolour(colours) {
    const tile = Object.assign(element('canvas', ''), { width: 6, height: 6 });
    const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext('2d'));
    pen.fillStyle = palette().faint;
    pen.globalAlpha = 0.6;
    for (let i = 0; i < 6; i++) pen.fillRect(i, 5 - i, 1, 1);
    this.hatch = this.pen.createPattern(tile, 'repeat') ?? palette().faint;
    this.colours = colours;
  }

  /** @param {number} func @param {boolean[] | null} matched
   * @returns {[fill: string, label: string]} */
  coloursOfFunction(func, matched) {
    const { neutral, match, selected, ink, text, faint } = palette();
    if (matched?.[func]) return [match, ink];
    if (func === state.selected) return [selected, ink];
    if (matched) return [neutral, faint];
    return func < 0 ? [neutral, text] : [this.colours[func], ink];
  }

  /** @param {CanvasPattern | string} style
   * @param {number} x @param {number} y @param {number} width */
  paintBox(style, x, y, width) {
    const { pen } = this;
    pen.fillStyle = style;
    if (width < NARROWEST_ROUNDED) {
      pen.fillRect(x, y, width, ROW_HEIGHT - 1);
      return;
    }
    pen.beginPath();
    pen.roundRect(x, y, width, ROW_HEIGHT - 1, 3);
    pen.fill();
  }

  /** The figure goes at the right, if there is room. @param {string} name @param {string} figure
   * @param {number} x @param {number} y @param {number} width */
  paintLabel(name, figure, x, y, width) {
    const room = width - 2 * LABEL_PADDING, middle = y + ROW_HEIGHT / 2;
    const letters = Math.floor(room / this.letterWidth);
    this.pen.fillText(shorten(name, letters), x + LABEL_PADDING, middle, room);
    if (name.length + figure.length + 2 > letters) return;
    this.pen.globalAlpha = 0.65;
    this.pen.fillText(figure, x + LABEL_PADDING + room - figure.length * this.letterWidth, middle);
    this.pen.globalAlpha = 1;
  }

  /** @param {{x: number, y: number, width: number}} box */
  paintOutline({ x, y, width }) {
    if (width <= 0) return;
    this.pen.strokeStyle = palette().text;
    this.pen.lineWidth = 1.5;
    this.pen.beginPath();
    this.pen.roundRect(x + 0.75, y + 0.75, Math.max(1, width - 2.5), ROW_HEIGHT - 2.5, 2.5);
    this.pen.stroke();
  }
}
