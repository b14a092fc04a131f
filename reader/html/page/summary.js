// The top of the page: what was profiled, its main figures, and what to keep in mind.

/** @returns {number} the function with the most self cost, or with the largest change in it */
function leadingFunction() {
  /** @param {Func} func @returns {number} */
  const weight = (func) =>
    (profile.comparison ? Math.abs(changeOf(func.self)) : func.self[state.metric] ?? 0);
  const { functions } = profile;
  if (functions.length === 0) return NO_FUNCTION;
  const weights = functions.map(weight);
  return weights.reduce((best, each, index) => (each > weights[best] ? index : best), 0);
}

/** @param {string} label @param {Content} value @param {Content} aside @returns {HTMLElement} */
function summaryCard(label, value, aside) {
  return element('div', 'card', element('dt', '', label), element('dd', '',
    element('strong', 'clipped', value), aside && element('span', 'muted', aside)));
}

/** @param {Figure} figure @returns {HTMLElement} */
function figureCard({ label, value, unit, estimated }) {
  const card = summaryCard(label, (estimated ? '~' : '') + formatValue(value, unit), null);
  return titled(card, `${formatExact(value)} ${unit === 'count' ? '' : unit}`);
}

/** @returns {HTMLElement} */
function changeCard() {
  const change = changeOf(grandTotals), isNoise = profile.sumIsNoise ?? false;
  const flags = profile.figures.some(({ estimated }) => estimated) ? Flag.ESTIMATED : 0;
  return summaryCard(isNoise ? 'Change, within the noise' : 'Change',
    element('span', changeClass(change, isNoise), formatChange(change, NEW, flags)),
    formatRelativeChange(grandTotals));
}

/** @returns {HTMLElement | null} */
function leaderCard() {
  const leader = leadingFunction(), func = profile.functions[leader];
  const { metric } = state;
  if (!func || !(profile.comparison ? changeOf(func.self) : func.self[metric])) return null;
  const caveat = func.flags & Flag.SELF_IS_NOISE ? ', within the noise' : '';
  const card = profile.comparison
    ? summaryCard(`Largest change${caveat}`, func.name,
      formatChange(changeOf(func.self), NEW, func.flags))
    : summaryCard(`${profile.metrics[metric].label}: top function`, func.name,
      `${formatShare(func.self[metric] ?? 0, grandTotals[metric])} self`);
  card.classList.add('wide');
  return card;
}

function showSummary() {
  document.title = `${profile.title} · kprf`;
  titled(byId('title'), profile.title).textContent = profile.title;
  fill(byId('facts'), profile.facts.map(({ text, warning }) =>
    element('li', warning ? 'warning' : '', text)));
  fill(byId('notes'), profile.notes.map((note) => element('li', '', note)));
  watch(['metric'], () => fill(byId('summary'), [
    ...profile.figures.map(figureCard),
    profile.comparison ? changeCard() : null,
    leaderCard(),
  ]));
}
