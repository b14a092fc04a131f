// Live bytes over time: a plot for each kind of allocation, stacked by its largest holders.

const SVG = 'http://www.w3.org/2000/svg';
const PLOT_UNITS = 1000; // across and up; the plot is stretched to its box
const HOLDER_COLOURS = ['#f2785c', '#f7b654', '#6cc3a0', '#b59be6', '#d9d268', '#ee9ec0'];
const GROWTH_HINT = 'Point at the plot to see who held what; ← and → step through time';

/** @param {GrowthPoint} point @returns {number[]} each holder's bytes, and then the others' */
function layersOf({ bytes, held }) {
  return [...held, Math.max(0, held.reduce((rest, each) => rest - each, bytes))];
}

/** @param {Growth} plot @param {number} layer @returns {string} */
function holderName({ holders }, layer) {
  return layer < holders.length ? nameOf(holders[layer]) : 'others';
}

/** @param {Growth} plot @param {number} layer @returns {string} */
function holderColour({ holders }, layer) {
  if (holders[layer] === state.selected) return 'var(--selected)';
  return layer < holders.length ? HOLDER_COLOURS[layer % HOLDER_COLOURS.length] : 'var(--wait)';
}

/** @param {Growth} plot @param {number} bytes @returns {string} */
function formatHeld({ estimated }, bytes) {
  return (estimated && bytes ? '~' : '') + formatValue(bytes, 'bytes');
}

/** @param {Growth} plot @param {number} at a point @returns {number} from 0 to 1 across */
function startOfPoint({ points }, at) {
  return at > 0 ? points[at - 1].time / (points[points.length - 1].time || 1) : 0;
}

/** A point gives the level since the one before it, so the outline goes in steps.
 * @param {Growth} plot @param {number} layer @returns {SVGElement} up to that layer's top */
function areaOf(plot, layer) {
  const most = plot.points[plot.peak].bytes || 1, area = document.createElementNS(SVG, 'path');
  const steps = plot.points.map((point, at) => {
    const level = layersOf(point).slice(0, layer + 1).reduce((sum, bytes) => sum + bytes);
    return `V${PLOT_UNITS * (1 - level / most)}H${PLOT_UNITS * startOfPoint(plot, at + 1)}`;
  });
  area.setAttribute('d', `M0 ${PLOT_UNITS}${steps.join('')}V${PLOT_UNITS}z`);
  area.style.fill = holderColour(plot, layer);
  return area;
}

/** @param {Growth} plot @param {number} layer @returns {HTMLElement} */
function holderKey(plot, layer) {
  const swatch = element('span', 'swatch'), name = holderName(plot, layer);
  const bytes = layersOf(plot.points[plot.peak])[layer], func = plot.holders[layer] ?? PRUNED;
  swatch.style.background = holderColour(plot, layer);
  return titled(button('holder', () => choose({ selected: func < 0 ? NO_FUNCTION : func }), swatch,
    qualified(...splitName(name)), element('span', 'muted', formatHeld(plot, bytes))),
  `${name} held ${formatHeld(plot, bytes)} at the peak`);
}

/** @param {Growth} plot @param {number} at a point @returns {Description} */
function describePoint(plot, at) {
  const point = plot.points[at];
  return {
    title: `${plot.kind}: ${formatHeld(plot, point.bytes)} at ${formatValue(point.time, 'ns')}`,
    func: NO_FUNCTION,
    details: layersOf(point).flatMap((bytes, layer) =>
      (bytes ? [/** @type {Detail} */ ([holderName(plot, layer), formatHeld(plot, bytes)])] : [])),
    remarks: at === plot.peak ? ['This is the peak.'] : [],
  };
}

class GrowthView {
  constructor() {
    /** @type {HTMLElement[]} */
    this.cursors = [];
    this.plot = 0;
    this.point = profile.growth[0]?.peak ?? 0;
    watch(['view', 'selected'], () => {
      if (state.view === 'memory') this.render();
    });
  }

  render() {
    const hadFocus = byId('memory').contains(document.activeElement);
    fill(byId('memory'), [
      profile.memorySummary ? element('p', 'muted', profile.memorySummary) : null,
      ...profile.growth.map((_, index) => this.figureOf(index)),
    ]);
    if (hadFocus) focusView();
    showMatches('', -1, 0, true);
    byId('status').textContent = GROWTH_HINT;
  }

  /** @param {number} index @returns {HTMLElement} */
  figureOf(index) {
    const plot = profile.growth[index], { points } = plot, peak = points[plot.peak];
    const layers = [...layersOf(peak).keys()], end = points[points.length - 1].time;
    const drawing = document.createElementNS(SVG, 'svg');
    drawing.setAttribute('viewBox', `0 0 ${PLOT_UNITS} ${PLOT_UNITS}`);
    drawing.setAttribute('preserveAspectRatio', 'none');
    drawing.append(...layers.map((layer) => areaOf(plot, layer)).reverse());
    this.cursors[index] = element('i', 'cursor');
    const box = element('div', 'plot', drawing, this.cursors[index]);
    box.addEventListener('mousemove', (event) => {
      const { x, width } = box.getBoundingClientRect(), time = (end * (event.clientX - x)) / width;
      const after = points.findIndex((point) => point.time >= time);
      this.moveTo(index, after < 0 ? points.length - 1 : after);
      showTooltip(describePoint(plot, this.point), event);
    });
    box.addEventListener('mouseleave', hideTooltip);
    /** @param {string} className @param {string[]} labels @returns {HTMLElement} */
    const axis = (className, labels) =>
      element('div', className, ...labels.map((label) => element('span', '', label)));
    return element('figure', '',
      element('figcaption', '', `${plot.kind}${plot.pid ? ` in process ${plot.pid}` : ''}`,
        element('span', 'muted',
          ` peaks at ${formatHeld(plot, peak.bytes)}, after ${formatValue(peak.time, 'ns')}`)),
      axis('axis upright', [1, 0.5, 0].map((part) => formatValue(part * peak.bytes, 'bytes'))),
      box,
      element('div', 'holders', element('span', 'aside', 'At the peak'),
        ...layers.map((layer) => holderKey(plot, layer)).reverse()),
      axis('axis', [0, 0.5, 1].map((part) => formatValue(part * end, 'ns'))));
  }

  /** @param {number} index a plot's @param {number} point */
  moveTo(index, point) {
    const plot = profile.growth[index];
    this.plot = index;
    this.point = clamp(point, 0, plot.points.length - 1);
    this.cursors.forEach((cursor, each) => {
      cursor.style.left = each === index ? cssShare(startOfPoint(plot, this.point + 1), 1) : '';
    });
    showStatus(describePoint(plot, this.point));
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    /** @param {number} index */
    const turnTo = (index) => {
      if (!profile.growth[index]) return;
      this.moveTo(index, profile.growth[index].peak);
      this.cursors[index].scrollIntoView({ block: 'nearest' });
    };
    dispatchKey(event, {
      ArrowLeft: () => this.moveTo(this.plot, this.point - 1),
      ArrowRight: () => this.moveTo(this.plot, this.point + 1),
      ArrowUp: () => turnTo(this.plot - 1),
      ArrowDown: () => turnTo(this.plot + 1),
    });
  }

  /** A search has nothing to step through here. */
  step() {
    choose({ view: 'graph' });
  }
}
