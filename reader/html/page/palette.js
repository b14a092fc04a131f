// The graph's colours: heat for a profile, red and blue for a comparison.

/** @typedef {[red: number, green: number, blue: number]} Rgb */

/**
 * @typedef {object} Palette
 * @property {Rgb[]} heat from no self cost to the most
 * @property {Rgb[]} change from halved, through unchanged, to doubled
 * @property {string} neutral
 * @property {string} sampled
 * @property {string} wait
 * @property {string} lock for a wait for one
 * @property {string} alarm for slow calls and deadlocks
 * @property {string} tint the saturation and lightness of the timeline's calls
 * @property {string} crowd for calls too short to tell apart
 * @property {string} match
 * @property {string} selected
 * @property {string} ink for labels on colour
 * @property {string} text for labels on the neutral colour, and outlines
 * @property {string} faint for labels that a search has dimmed, and hatching
 */

const GOLDEN_RATIO = 1.618034; // its multiples spread evenly
const NOISE_STRENGTH = 0.25; // of the colour that a real change of that size gets

/** @type {Palette} */
const LIGHT = {
  heat: [[253, 228, 166], [252, 196, 108], [250, 150, 80], [243, 104, 84]],
  change: [[84, 152, 245], [166, 202, 250], [231, 229, 225], [250, 178, 168], [244, 100, 92]],
  neutral: '#ebe8e2',
  sampled: '#8fd0c9',
  wait: '#c5cfdd',
  lock: '#eaa9c6',
  alarm: '#c62f2f',
  tint: '62% 76%',
  crowd: '#b3a58c',
  match: '#c9a2fb',
  selected: '#79b8ff',
  ink: '#2a1706',
  text: '#1f1d1a',
  faint: '#8a847a',
};

/** @type {Palette} */
const DARK = {
  heat: [[238, 204, 134], [246, 178, 88], [246, 134, 66], [240, 92, 78]],
  change: [[38, 110, 226], [46, 80, 138], [52, 57, 70], [134, 60, 64], [214, 54, 54]],
  neutral: '#292e3a',
  sampled: '#5fb8b0',
  wait: '#8e9bb0',
  lock: '#cf86a8',
  alarm: '#ff7d75',
  tint: '48% 66%',
  crowd: '#85745a',
  match: '#bb92f7',
  selected: '#6cb0ff',
  ink: '#211204',
  text: '#f1f2f5',
  faint: '#7f8798',
};

/** @returns {Palette} */
function palette() {
  return state.dark ? DARK : LIGHT;
}

/** @param {Rgb[]} stops @param {number} position 0 to 1 @returns {string} */
function rampColour(stops, position) {
  const scaled = Math.max(0, Math.min(1, position)) * (stops.length - 1);
  const low = Math.min(Math.floor(scaled), stops.length - 2);
  const mixed = stops[low].map((from, i) => from + (stops[low + 1][i] - from) * (scaled - low));
  return `rgb(${mixed.map(Math.round).join(' ')})`;
}

/** @param {Rgb[]} stops @returns {string} */
function rampGradient(stops) {
  return `linear-gradient(90deg, ${stops.map((stop) => `rgb(${stop.join(' ')})`).join(', ')})`;
}

/** @param {number} flags a wait's @returns {string} */
function waitColour(flags) {
  return flags & Flag.LOCK ? palette().lock : palette().wait;
}

/** @returns {string[]} each function's colour, by its self value of the current metric */
function heatColours() {
  const { heat, sampled } = palette();
  const own = scope.functions.map(({ self, flags }) =>
    (flags & Flag.WAIT ? 0 : self[state.metric] ?? 0));
  const most = own.reduce((a, b) => Math.max(a, b), 1);
  // In a program that was not rebuilt, one colour for all sampled code would hide the heat.
  const isMixed = scope.functions.some(({ flags }) => !(flags & (Flag.SAMPLED | Flag.WAIT)));
  return scope.functions.map(({ flags }, index) => {
    if (flags & Flag.WAIT) return waitColour(flags);
    if (flags & Flag.SAMPLED && !(flags & Flag.INLINED) && isMixed) return sampled;
    return rampColour(heat, Math.sqrt(own[index] / most));
  });
}

/** In the timeline, neighbours must differ. Blue and violet are kept for selection and search.
 * @returns {string[]} by function */
function distinctColours() {
  return profile.functions.map(({ flags }, index) => (flags & Flag.WAIT
    ? waitColour(flags)
    : `hsl(${170 * ((0.22 + index * GOLDEN_RATIO) % 1)} ${palette().tint})`));
}

/** @param {Frame} frame of a comparison @returns {boolean} */
function frameIsNoise(frame) {
  return (frame.flags & Flag.TOTAL_IS_NOISE) !== 0;
}

/** @param {Frame} frame of a comparison @returns {string} */
function changeColour(frame) {
  const larger = Math.max(frame.total[OLD], frame.total[NEW]);
  const change = Math.max(-0.5, Math.min(0.5, changeOf(frame.total) / (larger || 1)));
  return rampColour(palette().change, 0.5 + change * (frameIsNoise(frame) ? NOISE_STRENGTH : 1));
}
