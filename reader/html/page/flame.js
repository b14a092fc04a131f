// The flame graph's behaviour: zoom, pointer and keys.

const ZOOM_MS = 200;
const ROWS_ABOVE_ZOOM = 3;

class FlameGraph {
  constructor() {
    this.viewport = byId('flame');
    this.painter = new Painter(/** @type {HTMLCanvasElement} */ (byId('canvas')));
    this.root = this.zoomed = this.cursor = rootFrame();
    this.inverted = state.inverted;
    /** @type {Frame | null} */
    this.hovered = null;
    /** @type {boolean[] | null} */
    this.matched = null;
    this.glide = { left: 0, right: 0, began: -Infinity };
    this.paintIsDue = false;

    this.fitCanvas();
    watch(['metric', 'dark'], () => this.recolour());
    watch(['metric', 'inverted'], () => this.rebuild());
    this.listen();
  }

  listen() {
    const { viewport, painter: { canvas } } = this;
    new ResizeObserver(() => {
      this.fitCanvas();
      this.fitExtent();
      this.paint();
    }).observe(viewport);
    for (const type of ['scroll', 'focus', 'blur']) {
      viewport.addEventListener(type, () => this.requestPaint());
    }
    viewport.addEventListener('keydown', (event) => this.handleKey(event));
    canvas.addEventListener('mousemove', (event) => this.hover(event));
    canvas.addEventListener('mouseleave', () => this.hover(null));
    canvas.addEventListener('wheel', () => this.hover(null), { passive: true });
    canvas.addEventListener('click', (event) => {
      const frame = this.frameUnder(event);
      if (frame) this.open(frame);
    });
  }

  fitCanvas() {
    this.painter.resize(this.viewport.clientWidth, this.viewport.clientHeight);
  }

  fitExtent() {
    byId('flame-extent').style.height = `${this.painter.heightFor(this.zoomed)}px`;
  }

  recolour() {
    this.painter.recolour();
    this.requestPaint();
  }

  /** A new metric keeps the zoom, as far as its path still has a width. */
  rebuild() {
    this.root = rootFrame();
    const turned = this.inverted !== state.inverted;
    this.inverted = state.inverted;
    this.zoomTo(turned ? this.root : counterpartOf(this.zoomed, this.root));
    this.glide.began = -Infinity;
  }

  /** @param {Frame} frame */
  open(frame) {
    this.zoomTo(frame);
    if (frame.func >= 0) choose('selected', frame.func);
  }

  /** @param {Frame} frame */
  zoomTo(frame) {
    const { left, right } = this.scene();
    const still = matchMedia('(prefers-reduced-motion: reduce)').matches;
    this.glide = { left, right, began: still ? -Infinity : performance.now() };
    this.zoomed = frame;
    this.hover(null);
    this.fitExtent();
    const top = frame.depth * ROW_HEIGHT - this.viewport.scrollTop;
    if (top < 0 || top > this.painter.height / 2) {
      this.viewport.scrollTop = (frame.depth - ROWS_ABOVE_ZOOM) * ROW_HEIGHT;
    }
    this.placeCursor(frame);
    byId('reset').toggleAttribute('disabled', frame === this.root);
  }

  /** @param {Frame} frame */
  placeCursor(frame) {
    const { viewport } = this, top = frame.depth * ROW_HEIGHT;
    const leastScroll = top + ROW_HEIGHT - viewport.clientHeight;
    this.cursor = frame;
    viewport.scrollTop = Math.min(top, Math.max(viewport.scrollTop, leastScroll));
    showStatus(frame);
    this.requestPaint();
  }

  /** Moves the cursor, and the zoom too if the frame could not be seen otherwise.
   * @param {Frame | null | undefined} frame */
  moveTo(frame) {
    if (!frame) return;
    const { start } = this.zoomed, shown = widthOf(this.zoomed);
    const outside = frame.start >= start + shown || frame.start + widthOf(frame) <= start;
    if (outside || frame.depth < this.zoomed.depth) this.zoomTo(frame);
    else if ((widthOf(frame) / shown) * this.painter.width < 2) this.zoomTo(frame);
    else this.placeCursor(frame);
    if (frame.func >= 0) choose('selected', frame.func);
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    const { cursor } = this;
    const siblings = cursor.parent ? childrenOf(cursor.parent) : [cursor];
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowUp: () => this.moveTo(cursor.parent),
      ArrowDown: () => this.moveTo(childrenOf(cursor)[0]),
      ArrowLeft: () => this.moveTo(siblings[siblings.indexOf(cursor) - 1]),
      ArrowRight: () => this.moveTo(siblings[siblings.indexOf(cursor) + 1]),
      Enter: () => this.open(cursor),
      Backspace: () => this.open(this.zoomed.parent ?? this.root),
    };
    const action = actions[event.key];
    if (!action || hasModifier(event)) return;
    event.preventDefault();
    action();
  }

  /** @param {MouseEvent} event @returns {Frame | null} */
  frameUnder(event) {
    if (widthOf(this.root) === 0) return null;
    return this.painter.frameAt(this.scene(), event.offsetX, event.offsetY);
  }

  /** @param {MouseEvent | null} event */
  hover(event) {
    const frame = event && this.frameUnder(event);
    if (frame) showTooltip(frame, event);
    else hideTooltip();
    if (frame === this.hovered) return;
    this.hovered = frame;
    this.painter.canvas.style.cursor = frame ? 'pointer' : '';
    this.requestPaint();
  }

  /** @param {boolean[] | null} matched by function */
  highlight(matched) {
    this.matched = matched;
    this.requestPaint();
  }

  /** @returns {number} how much of the zoom's motion is still to come, from 1 to 0 */
  motionLeft() {
    return Math.max(0, 1 - (performance.now() - this.glide.began) / ZOOM_MS) ** 3;
  }

  /** @returns {Scene} */
  scene() {
    const { root, zoomed, glide, matched } = this;
    const left = zoomed.start, right = left + widthOf(zoomed), motion = this.motionLeft();
    return {
      root,
      zoomed,
      matched,
      left: left + (glide.left - left) * motion,
      right: right + (glide.right - right) * motion,
      scroll: this.viewport.scrollTop,
      outlined: [this.hovered, document.activeElement === this.viewport ? this.cursor : null],
    };
  }

  paint() {
    if (this.motionLeft() > 0) this.requestPaint();
    this.painter.paint(this.scene());
  }

  requestPaint() {
    if (this.paintIsDue) return;
    this.paintIsDue = true;
    requestAnimationFrame(() => {
      this.paintIsDue = false;
      this.paint();
    });
  }
}
