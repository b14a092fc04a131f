// The top of the page: what was profiled, its main figures, and what to keep in mind.

/** @param {string} label @param {Content} value @param {Content} aside @returns {HTMLElement} */
function summaryCard(label, value, aside) {
  return element('div', '', element('dt', '', label), element('dd', '',
    element('strong', '', value), aside && element('span', 'muted', aside)));
}

/** @param {Figure} figure @returns {HTMLElement} */
function figureCard({ label, value, unit, estimated }) {
  const card = summaryCard(label, (estimated ? '~' : '') + formatValue(value, unit), null);
  return titled(card, `${formatExact(value)} ${unit === 'count' ? '' : unit}`);
}

/** @returns {HTMLElement[]} */
function changeCards() {
  const { sums } = wholeScope, change = changeOf(sums), isNoise = profile.sumIsNoise ?? false;
  const flags = profile.figures.some(({ estimated }) => estimated) ? Flag.ESTIMATED : 0;
  const card = summaryCard(isNoise ? 'Change, within the noise' : 'Change',
    element('span', changeClass(change, isNoise), formatChange(change, NEW, flags)),
    formatRelativeChange(sums));
  if (typeof profile.sumNoise !== 'number') return [card];
  return [card, titled(summaryCard('Noise', formatNoise(profile.sumNoise), null),
    'The change that chance alone explains')];
}

/** Says which threads the figures are of, and leads back to all. */
function showGroup() {
  const group = groups.get(state.only), chip = byId('only');
  chip.hidden = !group;
  if (!group) return;
  const text = group.parts
    ? `Only ${group.label}`
    : `All threads: this page has no separate figures for ${group.label}`;
  fill(chip, [element('span', 'clipped', text), '×']);
  chip.title = `${text}. Click to show all threads (a).`;
}

function showSummary() {
  document.title = `${profile.title} · kprf`;
  titled(byId('title'), profile.title).textContent = profile.title;
  fill(byId('facts'), profile.facts.map(({ text, warning }) =>
    element('li', warning ? 'warning' : '', text)));
  fill(byId('notes'), profile.notes.map((note) =>
    element('li', note.startsWith(' ') ? 'command code' : note.startsWith('Deadlock:') ? 'alarm' : '',
      note.trim())));
  fill(byId('summary'),
    [...profile.figures.map(figureCard), ...(profile.comparison ? changeCards() : [])]);
  byId('only').addEventListener('click', () => choose({ only: '' }));
  watch(['only'], showGroup);
}
