// Draws frames on the canvas, and knows which frame lies under a point.

const NARROWEST_FRAME = 0.4; // pixels; narrower neighbours are drawn as one sliver
const NARROWEST_LIT = 3;
const INLINED_OPACITY = 0.72;

/**
 * @typedef {object} Scene
 * @property {Frame} root
 * @property {Frame} zoomed
 * @property {(Frame | null)[]} outlined
 * @property {Frame[]} lit the widest frames of the selected function
 * @property {number} left the edges of the view, in the current metric
 * @property {number} right
 * @property {number} scroll pixels
 * @property {boolean[] | null} matched by function, during a search
 */

class Painter extends Surface {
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
    for (const frame of scene.lit) this.paintLit(scene, frame);
    for (const frame of scene.outlined) if (frame) this.paintOutline(this.boxOf(scene, frame));
  }

  /** @param {Scene} scene @param {Frame} frame @returns {[fill: string, label: string]} */
  coloursOf(scene, frame) {
    if (profile.comparison && !scene.matched) return [changeColour(frame), palette().text];
    return this.coloursOfFunction(frame.func, scene.matched);
  }

  /** @param {Scene} scene @param {Frame} frame
   * @param {number} x @param {number} y @param {number} width */
  paintFrame(scene, frame, x, y, width) {
    const { pen } = this;
    const [fillColour, labelColour] = this.coloursOf(scene, frame);
    const drawn = width > 2 ? width - 1 : width * 0.7;
    const isAboveZoom = frame.depth < scene.zoomed.depth;
    const isInlined = (flagsOf(frame.func) & Flag.INLINED) !== 0;
    pen.globalAlpha = isAboveZoom ? 0.3 : isInlined ? INLINED_OPACITY : 1;
    this.paintBox(fillColour, x, y, drawn);
    pen.globalAlpha = 1;
    if (frame.func === PRUNED || frame.flags & Flag.TRUNCATED) {
      this.paintBox(this.hatch, x, y, drawn);
    }
    // A comparison's colours are its figures, so there the selection gets a line instead.
    if (profile.comparison && frame.func === state.selected) this.paintOutline({ x, y, width });
    if (width < NARROWEST_LABEL) return;
    pen.fillStyle = isAboveZoom ? palette().text : labelColour;
    if (isInlined) pen.font = `italic ${this.font}`;
    this.paintLabel(nameOf(frame.func), this.figureOf(frame), x, y, drawn);
    if (isInlined) pen.font = this.font;
  }

  /** @param {Frame} frame @returns {string} */
  figureOf(frame) {
    return profile.comparison
      ? (frameIsNoise(frame) ? 'noise ' : '') + formatRelativeChange(frame.total, frame.flags)
      : formatMetric(widthOf(frame), state.metric, frame.flags);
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

  /** A selected frame shows even if it is too narrow to have been drawn.
   * @param {Scene} scene @param {Frame} frame */
  paintLit(scene, frame) {
    const { x, y, width } = this.boxOf(scene, frame);
    if (width <= 0 || width >= NARROWEST_LIT) return;
    const colour = profile.comparison ? palette().text : palette().selected;
    this.paintBox(colour, Math.min(x, this.width - NARROWEST_LIT), y, NARROWEST_LIT);
  }
}
