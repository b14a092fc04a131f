// Draws frames on the canvas, and knows which frame lies under a point.

const ROW_HEIGHT = 19;
const NARROWEST_FRAME = 0.4; // pixels; narrower neighbours are drawn as one sliver
const NARROWEST_ROUNDED = 8;
const NARROWEST_LABEL = 38;
const LABEL_PADDING = 5;

/**
 * @typedef {object} Scene
 * @property {Frame} root
 * @property {Frame} zoomed
 * @property {(Frame | null)[]} outlined
 * @property {number} left the edges of the view, in the current metric
 * @property {number} right
 * @property {number} scroll pixels
 * @property {boolean[] | null} matched by function, during a search
 */

class Painter {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    this.font = `11px ${getComputedStyle(canvas).getPropertyValue('--mono')}`;
    this.width = this.height = this.letterWidth = 0;
    /** @type {string[]} */
    this.heat = [];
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

  recolour() {
    const tile = Object.assign(element('canvas', ''), { width: 6, height: 6 });
    const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext('2d'));
    pen.fillStyle = palette().faint;
    pen.globalAlpha = 0.6;
    for (let i = 0; i < 6; i++) pen.fillRect(i, 5 - i, 1, 1);
    this.hatch = this.pen.createPattern(tile, 'repeat') ?? palette().faint;
    this.heat = heatColours();
  }

  /** @param {Scene} scene @param {Frame} frame @returns {{x: number, y: number, width: number}} */
  boxOf(scene, frame) {
    const scale = this.width / (scene.right - scene.left);
    const x = Math.max(0, (frame.start - scene.left) * scale);
    const end = Math.min(this.width, (frame.start + widthOf(frame) - scene.left) * scale);
    return { x, y: frame.depth * ROW_HEIGHT - scene.scroll, width: end - x };
  }

  /** @param {Scene} scene @param {number} x @param {number} y @returns {Frame | null} */
  frameAt(scene, x, y) {
    const position = scene.left + (x / this.width) * (scene.right - scene.left);
    const depth = Math.floor((y + scene.scroll) / ROW_HEIGHT);
    /** @type {Frame | undefined} */
    let frame = scene.root;
    while (frame && frame.depth < depth) {
      frame = childrenOf(frame).find((child) => position < child.start + widthOf(child));
    }
    return frame ?? null;
  }

  /** @param {Frame} zoomed @returns {number} the pixels needed for all that it shows */
  heightFor(zoomed) {
    const narrowest = (widthOf(zoomed) * NARROWEST_FRAME) / this.width;
    let deepest = zoomed.depth;
    walkFrames(zoomed, (frame) => {
      deepest = Math.max(deepest, frame.depth);
      return widthOf(frame) >= narrowest;
    });
    return (deepest + 1) * ROW_HEIGHT;
  }

  /** @param {Scene} scene */
  paint(scene) {
    this.pen.clearRect(0, 0, this.width, this.height);
    if (widthOf(scene.root) === 0) {
      this.pen.fillStyle = palette().faint;
      this.pen.fillText('Nothing was recorded for this metric.', LABEL_PADDING, ROW_HEIGHT);
      return;
    }
    walkFrames(scene.root, (frame) => {
      const { x, y, width } = this.boxOf(scene, frame);
      if (width < NARROWEST_FRAME || y >= this.height) return false;
      if (y > -ROW_HEIGHT) this.paintFrame(scene, frame, x, y, width);
      if (y > -2 * ROW_HEIGHT) this.paintSlivers(scene, frame);
      return true;
    });
    for (const frame of scene.outlined) if (frame) this.paintOutline(scene, frame);
  }

  /** @param {Scene} scene @param {Frame} frame @returns {[fill: string, label: string]} */
  coloursOf(scene, frame) {
    const { neutral, match, ink, text, faint } = palette();
    if (scene.matched) return scene.matched[frame.func] ? [match, ink] : [neutral, faint];
    if (profile.comparison) return [changeColour(frame), text];
    return frame.func < 0 ? [neutral, text] : [this.heat[frame.func], ink];
  }

  /** @param {Scene} scene @param {Frame} frame
   * @param {number} x @param {number} y @param {number} width */
  paintFrame(scene, frame, x, y, width) {
    const { pen } = this;
    const [fillColour, labelColour] = this.coloursOf(scene, frame);
    const drawn = width > 2 ? width - 1 : width * 0.7;
    const isAboveZoom = frame.depth < scene.zoomed.depth;
    pen.globalAlpha = isAboveZoom ? 0.3 : 1;
    this.paintBox(fillColour, x, y, drawn);
    pen.globalAlpha = 1;
    if (frame.func === PRUNED || frame.flags & Flag.TRUNCATED) {
      this.paintBox(this.hatch, x, y, drawn);
    }
    if (width < NARROWEST_LABEL) return;
    pen.fillStyle = isAboveZoom ? palette().text : labelColour;
    this.paintLabel(frame, x, y + ROW_HEIGHT / 2, drawn);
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

  /** @param {Frame} frame @param {number} x @param {number} middle @param {number} width */
  paintLabel(frame, x, middle, width) {
    const room = width - 2 * LABEL_PADDING;
    const letters = Math.floor(room / this.letterWidth);
    const name = nameOf(frame.func);
    this.pen.fillText(shorten(name, letters), x + LABEL_PADDING, middle, room);
    if (letters - name.length < 6) return;
    const figure = profile.comparison
      ? (frameIsNoise(frame) ? 'noise ' : '') + formatRelativeChange(frame.total)
      : formatMetric(widthOf(frame), state.metric, frame.flags);
    if (name.length + figure.length + 2 > letters) return;
    this.pen.globalAlpha = 0.65;
    this.pen.fillText(figure, x + LABEL_PADDING + room - figure.length * this.letterWidth, middle);
    this.pen.globalAlpha = 1;
  }

  /** Children too narrow to draw come last, so one box covers them all.
   * @param {Scene} scene @param {Frame} frame */
  paintSlivers(scene, frame) {
    const narrowest = ((scene.right - scene.left) * NARROWEST_FRAME) / this.width;
    const children = childrenOf(frame);
    const first = children.find((child) => widthOf(child) < narrowest);
    if (!first) return;
    const from = this.boxOf(scene, first), to = this.boxOf(scene, children[children.length - 1]);
    const width = to.x + to.width - from.x;
    if (width >= NARROWEST_FRAME) this.paintBox(palette().neutral, from.x, from.y, width);
  }

  /** @param {Scene} scene @param {Frame} frame */
  paintOutline(scene, frame) {
    const { x, y, width } = this.boxOf(scene, frame);
    if (width <= 0) return;
    this.pen.strokeStyle = palette().text;
    this.pen.lineWidth = 1.5;
    this.pen.beginPath();
    this.pen.roundRect(x + 0.75, y + 0.75, Math.max(1, width - 2.5), ROW_HEIGHT - 2.5, 2.5);
    this.pen.stroke();
  }
}
