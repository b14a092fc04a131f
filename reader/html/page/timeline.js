// The timeline's behaviour: zoom, pan, selection and search.

const KEY_ZOOM = 1.6;
const KEY_PAN = 0.15; // of the span
const WHEEL_ZOOM = 0.002; // per pixel of scrolling
const LEAST_DRAG = 4; // pixels; anything less is a click
const TIMELINE_HINT = 'Ctrl and wheel to zoom, drag to pan, double-click a call to fit it';
const LINE_PIXELS = 16;

class Timeline {
  constructor() {
    this.viewport = byId('timeline');
    this.painter = new TrackPainter(/** @type {HTMLCanvasElement} */ (byId('timeline-canvas')));
    this.lanes = allLanes;
    this.whole = this.usual = [0, 1];
    /** @type {Call | null} */
    this.current = null;
    /** @type {Call | null} */
    this.hovered = null;
    /** @type {{x: number, y: number, scene: TimeScene, moved: boolean} | null} */
    this.drag = null;
    /** @type {boolean[] | null} */
    this.matched = null;
    this.selected = selectedFunctions();
    /** @type {Call[]} */
    this.found = [];
    this.requestPaint = oncePerFrame(() => this.paint());

    watch(['only'], () => this.chooseLanes());
    watch(['dark'], () => this.painter.recolour(distinctColours()));
    watch(['selected'], () => { this.selected = selectedFunctions(); });
    watch(['query', 'only', 'view'], () => this.search());
    watch(['only', 'folded'], () => {
      byId('timeline-extent').style.height = `max(100%, ${laneTop(this.lanes, null)}px)`;
    });
    watch(['call', 'track', 'slow', 'only', 'view'], (changed) => this.followChoice(changed));
    watch(['only', 'dark', 'query', 'selected', 'span', 'folded'], this.requestPaint);
    this.listen();
  }

  listen() {
    const { viewport, painter } = this, { canvas } = painter;
    new ResizeObserver(() => {
      painter.resize(viewport.clientWidth, viewport.clientHeight);
      this.paint();
    }).observe(viewport);
    viewport.addEventListener('scroll', this.requestPaint);
    canvas.addEventListener('wheel', (event) => this.handleWheel(event), { passive: false });
    canvas.addEventListener('pointerdown', (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      this.drag = { x: event.clientX, y: event.clientY, scene: this.scene(), moved: false };
    });
    canvas.addEventListener('pointermove', (event) => {
      if (canvas.hasPointerCapture(event.pointerId)) this.dragTo(event);
      else this.hover(event);
    });
    canvas.addEventListener('pointerleave', () => this.hover(null));
    canvas.addEventListener('click', (event) => {
      if (!this.drag?.moved) this.handleClick(event);
    });
    canvas.addEventListener('dblclick', (event) => {
      if (this.callUnder(event)) this.fitCurrent();
    });
  }

  chooseLanes() {
    const lanes = (this.lanes = allLanes.filter(({ track, rows }) =>
      rows.length > 0 && threadIsChosen(track.thread))
      .sort((a, b) => a.track.processStart - b.track.processStart));
    const first = lanes.reduce((least, lane) => Math.min(least, lane.first), lanes[0]?.first ?? 0);
    const last = lanes.reduce((most, lane) => Math.max(most, lane.last), first);
    // Hours of `main` must not squeeze the seconds whose calls were kept.
    const recent = lanes.reduce((least, { track: { overwritten, since, until } }) =>
      (overwritten && since < until ? Math.min(least, since) : least), Infinity);
    const slowest = profile.slowCalls.filter(({ track }) => lanes.includes(allLanes[track]))
      .reduce((best, slow) => (best && best.duration >= slow.duration ? best : slow), null);
    const from = Math.min(recent, slowest?.start ?? Infinity);
    const start = recent < last ? Math.max(first, from - (last - from) * SPAN_MARGIN) : first;
    const margin = Math.max((last - start) / 70, SHORTEST_SPAN); // for the tips of open calls
    this.whole = [first, last + margin];
    this.usual = [start, last + margin];
    byId('no-timeline').hidden = !!profile.hasTimeline;
    byId('no-calls').hidden = !profile.hasTimeline || lanes.length > 0;
    byId('timeline-extent').hidden = lanes.length === 0;
    this.hovered = null;
  }

  /** @param {(keyof State)[]} changed */
  followChoice(changed) {
    const slow = profile.slowCalls[state.slow];
    const call = callOfPlace(state.call ?? (slow ? [slow.track, slow.depth, slow.start] : null));
    this.current = call && this.lanes.includes(call.lane) ? call : null;
    if (state.view !== 'timeline') return;
    this.reveal(slow && changed.includes('slow'));
    const track = this.lanes.includes(allLanes[state.track]) && profile.tracks[state.track];
    if (this.current) showStatus(describeCall(this.current));
    else if (track) byId('status').textContent = `${track.label}  ·  ${describeReach(track)}`;
    else byId('status').textContent = this.lanes.length > 0 ? TIMELINE_HINT : '';
    this.showPosition();
    this.requestPaint();
  }

  /** Scrolls to the chosen call or track. @param {boolean} withCallees whether to make room below */
  reveal(withCallees) {
    const { viewport, current } = this, lane = current?.lane ?? allLanes[state.track];
    if (!this.lanes.includes(lane)) return;
    const top = laneTop(this.lanes, lane);
    if (!current || isFolded(lane)) {
      const isSeen = top + laneHeight(lane) - TITLE_HEIGHT >= viewport.scrollTop + RULER_HEIGHT &&
        top + TITLE_HEIGHT <= viewport.scrollTop + viewport.clientHeight;
      if (!isSeen) viewport.scrollTop = top - RULER_HEIGHT;
    } else if (withCallees) {
      const isOnFirstScreen = top + laneHeight(lane) <= viewport.clientHeight;
      viewport.scrollTop = isOnFirstScreen
        ? 0
        : top - RULER_HEIGHT + Math.max(0, current.depth - ROWS_ABOVE_ZOOM) * ROW_HEIGHT;
    } else {
      scrollToRow(viewport, top + TITLE_HEIGHT + current.depth * ROW_HEIGHT,
        RULER_HEIGHT + TITLE_HEIGHT);
    }
  }

  /** @returns {TimeScene} */
  scene() {
    const { lanes, matched, selected, hovered, current } = this;
    const [left, right] = state.span ?? this.usual, scroll = this.viewport.scrollTop;
    return { lanes, left, right, scroll, matched, selected, outlined: [hovered, current] };
  }

  paint() {
    if (this.painter.width > 0) this.painter.paint(this.scene());
  }

  /** Shows that stretch of time, as far as there is any.
   * @param {number} left @param {number} length */
  show(left, length) {
    const [first, last] = this.whole;
    const shown = Math.min(length, last - first), from = clamp(left, first, last - shown);
    const span = [from, from + shown].map(Math.round);
    choose({ span: isSame(span, this.usual.map(Math.round)) ? null : span });
    this.hover(null);
  }

  /** @param {number} factor above 1 to zoom out @param {number} fixed the time that stays put */
  zoom(factor, fixed) {
    const { left, right } = this.scene(), length = Math.max(SHORTEST_SPAN, (right - left) * factor);
    this.show(fixed - ((fixed - left) * length) / (right - left), length);
  }

  /** @param {number} part of the span @param {TimeScene} [from] */
  pan(part, { left, right } = this.scene()) {
    this.show(left + part * (right - left), right - left);
  }

  /** @param {WheelEvent} event */
  handleWheel(event) {
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
    const across = event.deltaX * scale, down = event.deltaY * scale;
    if (event.ctrlKey || event.metaKey) {
      this.zoom(Math.exp(down * WHEEL_ZOOM), this.painter.timeAt(this.scene(), event.offsetX));
    } else if (event.shiftKey || Math.abs(across) > Math.abs(down)) {
      this.pan((across || down) / this.painter.width);
    } else {
      return; // it scrolls the tracks and then the page, as anywhere else
    }
    event.preventDefault();
  }

  /** @param {MouseEvent} event */
  handleClick(event) {
    const { offsetX: x, offsetY: y } = event, scene = this.scene();
    const lane = this.painter.titleUnder(scene, y), slow = this.painter.slowMarkUnder(scene, x, y);
    if (slow >= 0) choose(choiceOfSlowCall(slow));
    else if (!lane) this.select(this.callUnder(event));
    else if (x < FOLD_WIDTH || event.detail === 2) this.fold(lane);
    else this.chooseTrack(lane);
  }

  /** @param {Lane | undefined} lane */
  chooseTrack(lane) {
    if (lane) choose({ track: lane.number, call: null, slow: -1 });
  }

  /** @param {1 | -1} direction */
  stepTrack(direction) {
    const at = this.lanes.indexOf(allLanes[state.track]);
    this.chooseTrack(this.lanes[at < 0 ? 0 : at + direction]);
  }

  /** @param {Lane | undefined} lane it is unfolded if it was folded */
  fold(lane) {
    if (!lane) return;
    const others = state.folded.filter((number) => number !== lane.number);
    choose({ folded: isFolded(lane) ? others : [...others, lane.number] });
  }

  foldAll() {
    choose({ folded: state.folded.length > 0 ? [] : this.lanes.map(({ number }) => number) });
  }

  /** @param {PointerEvent} event */
  dragTo(event) {
    const { drag } = this;
    if (!drag) return;
    const across = drag.x - event.clientX, down = drag.y - event.clientY;
    drag.moved ||= Math.hypot(across, down) >= LEAST_DRAG;
    if (!drag.moved) return;
    this.viewport.scrollTop = drag.scene.scroll + down;
    this.pan(across / this.painter.width, drag.scene);
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    const { left, right } = this.scene(), call = this.current && factsOf(this.current);
    const ofCall = call ? call.start + call.duration / 2 : NaN;
    const middle = ofCall > left && ofCall < right ? ofCall : (left + right) / 2;
    const zoomIn = () => this.zoom(1 / KEY_ZOOM, middle);
    const zoomOut = () => this.zoom(KEY_ZOOM, middle);
    dispatchKey(event, {
      '+': zoomIn,
      '=': zoomIn,
      '-': zoomOut,
      Backspace: zoomOut,
      ArrowLeft: () => this.pan(-KEY_PAN),
      ArrowRight: () => this.pan(KEY_PAN),
      ArrowUp: () => this.stepTrack(-1),
      ArrowDown: () => this.stepTrack(1),
      x: () => this.fold(allLanes[state.track] ?? this.lanes[0]),
      X: () => this.foldAll(),
      ',': () => this.stepThrough(this.callsOfSelected(), -1),
      '.': () => this.stepThrough(this.callsOfSelected(), 1),
      Enter: () => this.fitCurrent(),
    });
  }

  /** @param {MouseEvent} event @returns {Call | null} */
  callUnder(event) {
    return this.painter.callUnder(this.scene(), event.offsetX, event.offsetY);
  }

  /** @param {MouseEvent | null} event */
  hover(event) {
    this.hovered = event && this.callUnder(event);
    const slow = event ? this.painter.slowMarkUnder(this.scene(), event.offsetX, event.offsetY) : -1;
    const call = slow < 0 ? this.hovered : callOfPlace(choiceOfSlowCall(slow).call);
    if (event && call) showTooltip(describeCall(call), event);
    else hideTooltip();
    const isTitle = event && this.painter.titleUnder(this.scene(), event.offsetY);
    this.painter.canvas.style.cursor = call || isTitle ? 'pointer' : 'grab';
    this.requestPaint();
  }

  /** @param {Call | null} call */
  select(call) {
    const place = call && placeOfCall(call), track = call?.lane.number ?? -1;
    choose({
      call: place,
      track,
      folded: state.folded.filter((number) => number !== track),
      selected: call && factsOf(call).func >= 0 ? factsOf(call).func : NO_FUNCTION,
      slow: -1,
    });
  }

  fitCurrent() {
    if (!this.current) return;
    const { start, duration } = factsOf(this.current);
    this.reveal(false);
    choose({ span: spanAround(start, duration) });
    this.hover(null);
  }

  /** @returns {Call[]} */
  callsOfSelected() {
    return findCalls(this.lanes, this.selected);
  }

  /** Goes to the selected function's longest call. */
  openSelected() {
    const calls = this.callsOfSelected();
    if (calls.length === 0) {
      const remarks = ['The timeline has no call of it.'];
      showStatus({ func: state.selected, details: [], remarks });
      return;
    }
    this.select(calls.reduce((a, b) => (factsOf(b).duration > factsOf(a).duration ? b : a)));
    this.fitCurrent();
  }

  /** Without a current call among them, it starts from what is on screen.
   * @param {Call[]} calls @param {1 | -1} direction */
  stepThrough(calls, direction) {
    if (calls.length === 0) return;
    const at = indexOfCall(calls, this.current), { left } = this.scene();
    const firstSeen = Math.max(0, calls.findIndex((call) => factsOf(call).start >= left));
    this.select(calls[at < 0 ? firstSeen : stepAround(at, direction, calls.length)]);
    this.fitCurrent();
  }

  /** @param {1 | -1} direction */
  step(direction) {
    this.stepThrough(this.found, direction);
  }

  search() {
    const matched = (this.matched = searchedFunctions());
    if (matched) matched.matchesText = matcherOf(state.query);
    if (state.view !== 'timeline') return;
    this.found = matched ? findCalls(this.lanes, matched) : [];
    this.showPosition();
  }

  showPosition() {
    const { found } = this;
    const summary = found.length > 0 ? plural(found.length, 'call') : state.query && 'No match';
    showMatches(summary, indexOfCall(found, this.current), found.length, true);
  }
}
