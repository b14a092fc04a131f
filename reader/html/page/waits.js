// The table of waits: as in the text, a row for each waiting function, call and object.

/** @param {Wait[]} waits @returns {string | null} who held the lock for most of their time */
function describeHolder(waits) {
  /** @type {Map<number, number>} */
  const times = new Map();
  for (const { holder, total } of waits) {
    if (holder !== null) times.set(holder, (times.get(holder) ?? 0) + total);
  }
  if (times.size === 0) return null;
  const [holder, time] = [...times].reduce((a, b) => (b[1] >= a[1] ? b : a));
  return `${nameOf(holder)} (${formatShare(time, sumOf(waits, 'total'))})`;
}

/** @param {Wait[]} waits @param {'total' | 'count' | 'open'} key @returns {number} */
function sumOf(waits, key) {
  return waits.reduce((sum, wait) => sum + wait[key], 0);
}

/** @returns {Listing} for the chosen threads */
function waitListing() {
  /** @type {Map<string, Wait[]>} */
  const alike = new Map();
  for (const wait of profile.waits) {
    if (scope !== wholeScope && !threadIsChosen(wait.thread)) continue;
    const key = JSON.stringify([wait.call, wait.waiter, wait.object]);
    if (!alike.has(key)) alike.set(key, []);
    alike.get(key)?.push(wait);
  }
  const rows = [...alike.values()].map((waits) => {
    const [{ call, waiter, object, kind }] = waits;
    const longest = waits.reduce((most, { max }) => Math.max(most, max), 0);
    const cells = [
      waiter === null ? null : nameOf(waiter), sumOf(waits, 'total'), sumOf(waits, 'count'),
      sumOf(waits, 'open') || null, nameOf(call), longest, object, describeHolder(waits), kind,
    ];
    return { cells, func: waiter ?? call };
  });
  const columns = [
    ['Function', 'name'], ['Waited', 'ns'], ['Count', 'count'], ['Open', 'count'],
    ['Call', 'text', true], ['Max', 'ns', true], ['Object', 'name'], ['Holder', 'name'],
    ['Kind', 'text', true],
  ].map(([label, unit, optional]) => ({ label, unit, optional }));
  return { title: 'Waits', columns, rows };
}

/** @returns {Sheet} */
function waitSheet() {
  const sheet = listingSheet(waitListing());
  watch(['only'], () => {
    Object.assign(sheet, listingSheet(waitListing()), { sort: '-Waited', followsScope: true });
  });
  return sheet;
}
