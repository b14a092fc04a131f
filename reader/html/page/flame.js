// The flame graph's behaviour: zoom, pointer and keys.

const ZOOM_MS = 200;
const ROWS_ABOVE_ZOOM = 3;
const MOST_LIT = 200;

class FlameGraph {
  constructor() {
    this.viewport = byId('flame');
    this.painter = new Painter(/** @type {HTMLCanvasElement} */ (byId('canvas')));
    this.root = this.zoomed = this.cursor = rootFrame();
    /** @type {Frame[]} */
    this.lit = [];
    /** @type {Frame | null} */
    this.hovered = null;
    /** @type {boolean[] | null} */
    this.matched = null;
    this.glide = { left: 0, right: 0, began: -Infinity };
    this.requestPaint = oncePerFrame(() => this.paint());

    this.fitCanvas();
    watch(['metric', 'only', 'dark'], () => this.recolour());
    watch(['metric', 'inverted', 'only', 'zoom', 'selected', 'view'], (keys) => this.follow(keys));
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
    canvas.addEventListener('mousemove', (event) => this.hover(event));
    canvas.addEventListener('mouseleave', () => this.hover(null));
    canvas.addEventListener('wheel', () => this.hover(null), { passive: true });
    canvas.addEventListener('click', (event) => {
      // By the second click of a double-click, another frame has moved under the pointer.
      const frame = event.detail > 1 ? null : this.frameUnder(event);
      if (frame) this.open(frame);
    });
  }

  fitCanvas() {
    this.painter.resize(this.viewport.clientWidth, this.viewport.clientHeight);
  }

  fitExtent() {
    const forLit = ((this.lit[0]?.depth ?? 0) + 1) * ROW_HEIGHT;
    const height = this.painter.width && Math.max(forLit, this.painter.heightFor(this.zoomed));
    byId('flame-extent').style.height = `${height}px`;
  }

  recolour() {
    this.painter.recolour(heatColours());
    this.requestPaint();
  }

  /** @param {(keyof State)[]} changed */
  follow(changed) {
    const isNewTree = changed.some((key) => ['metric', 'inverted', 'only'].includes(key));
    if (isNewTree) this.root = rootFrame();
    if (changed.includes('view')) this.fitCanvas();
    const zoomed = frameOnRoute(this.root, state.zoom), moves = zoomed !== this.zoomed;
    this.lit = this.selectedFrames(zoomed).slice(0, MOST_LIT);
    if (moves || changed.includes('view')) this.glideTo(zoomed, !isNewTree);
    else if (this.cursor.func !== state.selected) this.revealSelected();
    this.requestPaint();
  }

  /** @param {Frame} top @returns {Frame[]} the selected function's, widest first */
  selectedFrames(top) {
    return findFrames(top, selectedFunctions()).frames;
  }

  /** Scrolls to a function that was chosen elsewhere, or says why it cannot be seen. */
  revealSelected() {
    this.fitExtent();
    if (this.lit.length > 0) this.placeCursor(this.lit[0]);
    else if (state.selected >= 0) {
      this.explain(state.selected, this.selectedFrames(this.root).length > 0
        ? 'It is outside this zoom. Double-click its row to go there.'
        : 'It has no frame in this graph.');
    }
  }

  /** @param {number} func @param {string} remark */
  explain(func, remark) {
    if (state.view === 'graph') showStatus({ func, details: [], remarks: [remark] });
  }

  openSelected() {
    const frame = this.lit[0] ?? this.selectedFrames(this.root)[0];
    if (frame) this.open(frame);
  }

  /** @param {Frame} frame */
  open(frame) {
    const selected = frame.func >= 0 ? frame.func : NO_FUNCTION;
    this.placeCursor(frame);
    choose({ zoom: routeTo(frame), within: null, selected });
  }

  /** @param {Frame} frame @param {boolean} animated */
  glideTo(frame, animated) {
    const { left, right } = this.scene();
    const still = !animated || matchMedia('(prefers-reduced-motion: reduce)').matches;
    this.glide = { left, right, began: still ? -Infinity : performance.now() };
    this.zoomed = frame;
    this.hover(null);
    this.fitExtent();
    const top = frame.depth * ROW_HEIGHT - this.viewport.scrollTop;
    if (top < 0 || top > this.painter.height / 2) {
      this.viewport.scrollTop = (frame.depth - ROWS_ABOVE_ZOOM) * ROW_HEIGHT;
    }
    this.placeCursor(frame);
    if (frame.depth < state.zoom.length) {
      this.explain(state.zoom[state.zoom.length - 1],
        `It has no width here, so the zoom stops at ${nameOf(frame.func)}.`);
    }
  }

  /** @param {Frame} frame */
  placeCursor(frame) {
    this.cursor = frame;
    scrollToRow(this.viewport, frame.depth * ROW_HEIGHT);
    if (state.view === 'graph') showStatus(describeFrame(frame));
    this.requestPaint();
  }

  /** Moves the cursor, and the zoom too if the frame could not be seen otherwise.
   * @param {Frame | null | undefined} frame */
  moveTo(frame) {
    if (!frame) return;
    const { start, depth } = this.zoomed, shown = widthOf(this.zoomed);
    const outside = frame.start >= start + shown || frame.start + widthOf(frame) <= start;
    if (outside || frame.depth < depth || (widthOf(frame) / shown) * this.painter.width < 2) {
      this.open(frame);
      return;
    }
    this.placeCursor(frame);
    choose({ selected: frame.func >= 0 ? frame.func : NO_FUNCTION });
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    const { cursor } = this;
    const siblings = cursor.parent ? childrenOf(cursor.parent) : [cursor];
    dispatchKey(event, {
      ArrowUp: () => this.moveTo(cursor.parent),
      ArrowDown: () => this.moveTo(childrenOf(cursor)[0]),
      ArrowLeft: () => this.moveTo(siblings[siblings.indexOf(cursor) - 1]),
      ArrowRight: () => this.moveTo(siblings[siblings.indexOf(cursor) + 1]),
      Enter: () => this.open(cursor),
      Backspace: () => this.open(this.zoomed.parent ?? this.root),
    });
  }

  /** @param {MouseEvent} event @returns {Frame | null} */
  frameUnder(event) {
    if (widthOf(this.root) === 0) return null;
    return this.painter.frameAt(this.scene(), event.offsetX, event.offsetY);
  }

  /** @param {MouseEvent | null} event */
  hover(event) {
    const frame = event && this.frameUnder(event);
    if (frame) showTooltip(describeFrame(frame), event);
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
      lit: this.lit,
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
}
