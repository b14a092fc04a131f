// Draws the timeline. The work is bounded by the pixels on screen, however many calls there are.

const RULER_HEIGHT = 22;
const TITLE_HEIGHT = 22;
const LANE_GAP = 6;
const TICK_SPACING = 110; // pixels, at least
const OPEN_TIP = 8; // pixels
const NARROWEST_CALL = 2;
const TITLE_GAP = 14;
const FOLD_WIDTH = 18; // of the arrow before a title
const SLOW_MARK = { width: 5, height: 4 };

/**
 * @typedef {object} TimeScene
 * @property {Lane[]} lanes
 * @property {number} left nanoseconds
 * @property {number} right
 * @property {number} scroll pixels
 * @property {(Call | null)[]} outlined
 * @property {boolean[]} selected by function
 * @property {boolean[] | null} matched by function, during a search
 */

/** @param {Lane} lane @returns {boolean} */
function isFolded(lane) {
  return state.folded.includes(lane.number);
}

/** @param {Lane} lane @returns {number} pixels */
function laneHeight(lane) {
  return TITLE_HEIGHT + (isFolded(lane) ? 0 : lane.rows.length * ROW_HEIGHT + LANE_GAP);
}

/** @param {Lane[]} lanes @param {Lane | null} lane @returns {number} its top; for null, the end */
function laneTop(lanes, lane) {
  return lanes.slice(0, lane ? lanes.indexOf(lane) : undefined)
    .reduce((top, each) => top + laneHeight(each), RULER_HEIGHT);
}

/** @param {Row} row @param {number} at @returns {boolean} */
function isStillOpen(row, at) {
  return ((row.flags.get(at) ?? 0) & CallFlag.OPEN) !== 0;
}

class TrackPainter extends Surface {
  /** @param {TimeScene} scene @param {number} time @returns {number} */
  xOf({ left, right }, time) {
    return ((time - left) / (right - left)) * this.width;
  }

  /** @param {TimeScene} scene @param {number} x @returns {number} */
  timeAt({ left, right }, x) {
    return left + (x / this.width) * (right - left);
  }

  /** The title stays in view while any of its thread's rows is.
   * @param {Lane} lane @param {number} top the lane's, on the canvas @returns {number} */
  titleTop(lane, top) {
    return clamp(RULER_HEIGHT, top, top + laneHeight(lane) - TITLE_HEIGHT);
  }

  /** @param {TimeScene} scene @param {number} y @returns {Lane | null} whose title is there */
  titleUnder(scene, y) {
    let top = RULER_HEIGHT - scene.scroll;
    for (const lane of y < RULER_HEIGHT ? [] : scene.lanes) {
      const below = y - this.titleTop(lane, top);
      if (below >= 0 && below < TITLE_HEIGHT) return lane;
      top += laneHeight(lane);
    }
    return null;
  }

  /** @param {TimeScene} scene @returns {{slow: number, x: number, width: number}[]} on the ruler */
  slowMarks(scene) {
    return profile.slowCalls.flatMap(({ track, start, end }, slow) => {
      const x = Math.max(-SLOW_MARK.width, this.xOf(scene, start));
      const width = Math.max(SLOW_MARK.width, Math.min(this.width, this.xOf(scene, end)) - x);
      const isShown = end >= scene.left && threadIsChosen(profile.tracks[track].thread);
      return isShown ? [{ slow, x, width }] : [];
    });
  }

  /** @param {TimeScene} scene @param {number} x @param {number} y @returns {number} or -1 */
  slowMarkUnder(scene, x, y) {
    const marks = y < RULER_HEIGHT ? this.slowMarks(scene) : [];
    return marks.filter((mark) => x >= mark.x - 2 && x <= mark.x + mark.width + 2)
      .sort((a, b) => a.width - b.width)[0]?.slow ?? -1;
  }

  /** @param {TimeScene} scene @param {number} x @param {number} y @returns {Call | null} */
  callUnder(scene, x, y) {
    if (this.titleUnder(scene, y)) return null;
    let below = y + scene.scroll - RULER_HEIGHT;
    const lane = scene.lanes.find((each) => (below -= laneHeight(each)) < 0);
    if (!lane || y < RULER_HEIGHT) return null;
    const depth = Math.floor((below + laneHeight(lane) - TITLE_HEIGHT) / ROW_HEIGHT);
    const time = this.timeAt(scene, x);
    return callAt(lane, depth, time, 0) ??
      callAt(lane, depth, time, (2 * (scene.right - scene.left)) / this.width);
  }

  /** @param {TimeScene} scene */
  paint(scene) {
    this.pen.clearRect(0, 0, this.width, this.height);
    const ticks = this.ticksOf(scene);
    this.pen.fillStyle = palette().neutral;
    for (const { x } of ticks) this.pen.fillRect(x, 0, 1, this.height);
    let top = RULER_HEIGHT - scene.scroll;
    for (const lane of scene.lanes) {
      if (top < this.height && top + laneHeight(lane) > 0) this.paintLane(scene, lane, top);
      top += laneHeight(lane);
    }
    for (const call of scene.outlined) {
      if (call && scene.lanes.includes(call.lane) && !isFolded(call.lane)) {
        this.paintOutline(this.boxOf(scene, call));
      }
    }
    this.paintRuler(ticks);
    this.pen.fillStyle = palette().alarm;
    for (const { x, width } of this.slowMarks(scene)) {
      this.pen.fillRect(x, RULER_HEIGHT - SLOW_MARK.height, width, SLOW_MARK.height);
    }
  }

  /** @param {TimeScene} scene @returns {{x: number, label: string}[]} at round times */
  ticksOf(scene) {
    const least = Math.max(1, ((scene.right - scene.left) * TICK_SPACING) / this.width);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => power * factor >= least) ?? 10);
    const first = Math.ceil(Math.max(0, scene.left) / step);
    const length = Math.min(this.width, Math.floor(scene.right / step) - first + 1);
    return Array.from({ length }, (_, index) => (first + index) * step).map((time) =>
      ({ x: Math.round(this.xOf(scene, time)), label: time ? formatMoment(time, step) : '0' }));
  }

  /** @param {{x: number, label: string}[]} ticks */
  paintRuler(ticks) {
    const { pen } = this;
    pen.clearRect(0, 0, this.width, RULER_HEIGHT);
    pen.fillStyle = palette().faint;
    for (const { x, label } of ticks) {
      pen.fillRect(x, 4, 1, RULER_HEIGHT - 6);
      if (x + (label.length + 1) * this.letterWidth < this.width) pen.fillText(label, x + 5, 11);
    }
  }

  /** @param {TimeScene} scene @param {Lane} lane @param {number} top */
  paintLane(scene, lane, top) {
    const { pen } = this, { since, overwritten, thinned } = lane.track;
    const rows = isFolded(lane) ? [] : lane.rows, rowsTop = top + TITLE_HEIGHT;
    if (overwritten || thinned) {
      const end = clamp(this.xOf(scene, thinned?.until ?? since), 0, this.width);
      pen.globalAlpha = 0.4;
      pen.fillStyle = this.hatch;
      pen.fillRect(0, rowsTop, end, rows.length * ROW_HEIGHT);
      pen.globalAlpha = 1;
    }
    const first = Math.max(0, Math.floor(-rowsTop / ROW_HEIGHT));
    rows.slice(first, Math.max(0, Math.ceil((this.height - rowsTop) / ROW_HEIGHT)))
      .forEach((row, index) => this.paintRow(scene, row, rowsTop + (first + index) * ROW_HEIGHT));
    this.paintTitle(scene, lane, this.titleTop(lane, top));
  }

  /** @param {TimeScene} scene @param {Lane} lane @param {number} y */
  paintTitle(scene, lane, y) {
    const { pen } = this, { label } = lane.track, middle = y + TITLE_HEIGHT / 2;
    pen.clearRect(0, y, this.width, TITLE_HEIGHT);
    pen.fillStyle = palette().neutral;
    pen.fillRect(0, y, this.width, 1);
    if (lane.number === state.track) {
      pen.globalAlpha = 0.25;
      pen.fillStyle = palette().selected;
      pen.fillRect(0, y + 1, this.width, TITLE_HEIGHT - 2);
      pen.globalAlpha = 1;
    }
    pen.fillStyle = palette().text;
    this.paintFoldArrow(isFolded(lane), middle + 0.5);
    pen.fillText(label, FOLD_WIDTH, middle + 1);
    pen.fillStyle = palette().faint;
    const elsewhere = lane.last < scene.left
      ? '  ← its calls are further left'
      : lane.first > scene.right ? '  its calls are further right →' : '';
    const block = blocks.get(lane.track.thread);
    let x = FOLD_WIDTH + pen.measureText(label).width + TITLE_GAP;
    if (block) {
      if (block.stuck) pen.fillStyle = palette().alarm;
      pen.fillText(describeBlock(block), x, middle + 1);
      x += pen.measureText(describeBlock(block)).width + TITLE_GAP;
      pen.fillStyle = palette().faint;
    }
    pen.fillText(describeReach(lane.track) + elsewhere, x, middle + 1);
  }

  /** @param {boolean} folded @param {number} y its middle */
  paintFoldArrow(folded, y) {
    const corners = folded ? [[6, -4], [12, 0], [6, 4]] : [[4, -3], [12, -3], [8, 3]];
    this.pen.beginPath();
    for (const [x, down] of corners) this.pen.lineTo(x, y + down);
    this.pen.fill();
  }

  /** @param {TimeScene} scene @param {Row} row @param {number} y */
  paintRow(scene, row, y) {
    const { crowd, match, selected } = palette(), { matched } = scene;
    this.paintCalls(scene, row, y, matched ? palette().neutral : crowd);
    // What is selected or found must show in a crowd too.
    if (matched) this.paintCalls(scene, partOfRow(row, 'found', matched), y, match);
    const own = partOfRow(row, 'selected', scene.selected);
    this.paintCalls(scene, own, y, matched?.[state.selected] ? match : selected);
  }

  /** Calls too narrow to tell apart are drawn as a crowd, looking at one for each pixel.
   * @param {TimeScene} scene @param {Row} row @param {number} y @param {string} crowdColour */
  paintCalls(scene, row, y, crowdColour) {
    const crowd = new Path2D();
    let at = Math.max(0, firstAfter(row.start, scene.left) - 1), from = 0, to = 0;
    if (row.end[at] < scene.left) at++;
    while (row.start[at] < scene.right) {
      const x = Math.max(0, this.xOf(scene, row.start[at]));
      const end = Math.min(this.width + OPEN_TIP, this.xOf(scene, row.end[at]));
      if (end - x >= NARROWEST_CALL || isStillOpen(row, at)) {
        this.paintCall(scene, row, at++, x, y, Math.max(1, end - x));
        continue;
      }
      if (x >= to + 1) {
        crowd.rect(from, y, to - from, ROW_HEIGHT - 1);
        from = Math.floor(x);
      }
      to = Math.floor(end) + 1;
      at = Math.max(at + 1, firstAfter(row.start, this.timeAt(scene, to), at) - 1);
    }
    crowd.rect(from, y, to - from, ROW_HEIGHT - 1);
    this.pen.fillStyle = crowdColour;
    this.pen.fill(crowd);
  }

  /** @param {TimeScene} scene @param {Row} row @param {number} at
   * @param {number} x @param {number} y @param {number} width */
  paintCall(scene, row, at, x, y, width) {
    const { pen } = this, isOpen = isStillOpen(row, at), drawn = width > 3 ? width - 1 : width;
    const [fillColour, labelColour] = scene.matched && isWanted(scene.matched, row, at)
      ? [palette().match, palette().ink]
      : this.coloursOfFunction(row.func[at], scene.matched);
    this.paintBox(fillColour, x, y, drawn);
    if (isOpen) {
      pen.beginPath();
      pen.moveTo(x + drawn - 2, y);
      pen.lineTo(x + drawn + OPEN_TIP - 2, y + (ROW_HEIGHT - 1) / 2);
      pen.lineTo(x + drawn - 2, y + ROW_HEIGHT - 1);
      pen.fill();
    }
    const visible = Math.min(drawn, this.width - x);
    if (visible < NARROWEST_LABEL) return;
    const took = formatValue(row.end[at] - row.start[at], 'ns');
    pen.fillStyle = labelColour;
    const name = nameOf(row.func[at]), texts = row.texts.get(at);
    const text = texts ? `${name}${texts.values ?? ''} ${texts.label ?? ''}`.trim() : name;
    const letters = Math.floor((visible - 2 * LABEL_PADDING) / this.letterWidth);
    const fitted = text.length <= letters ? text
      : letters > name.length + 4 ? `${text.slice(0, letters - 1)}…` : name;
    this.paintLabel(fitted, isOpen ? `${took}, still open` : took, x, y, visible);
  }

  /** @param {TimeScene} scene @param {Call} call
   * @returns {{x: number, y: number, width: number}} */
  boxOf(scene, call) {
    const { start, duration } = factsOf(call);
    const x = Math.max(-4, this.xOf(scene, start));
    const end = Math.min(this.width + 4, this.xOf(scene, start + duration));
    const y = laneTop(scene.lanes, call.lane) + TITLE_HEIGHT + call.depth * ROW_HEIGHT;
    return { x, y: y - scene.scroll, width: end < x ? 0 : Math.max(4, end - x) };
  }
}
