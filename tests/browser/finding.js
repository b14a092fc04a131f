// Finds its way about the page of tests/programs/page_maze.cpp, whose widths are calls.
'use strict';
const assert = require('node:assert/strict');

const SMALL = { width: 1280, height: 720 };

const isBlue = ([red, , blue]) => blue > red + 80;
const names = async (page) => (await page.rows()).map((row) => row.Function.replace(' *', ''));

async function filter(page) {
  await page.press('f', ...'std::_Rb_tree::_M_erase');
  assert.ok((await names(page)).includes('std::_Rb_tree::_M_erase'));
  await page.press('Escape', 'f', ...'programs');
  assert.deepEqual(await names(page), [], 'folders are not shown, so they do not match');
  await page.press('Escape', 'f', ...'page_maze.cpp');
  assert.ok((await names(page)).includes('north'));
}

async function rowLightsFrames(page) {
  assert.ok(!isBlue(await page.colourAt(2, 0.8)));
  await page.press('f', ...'north', 'Enter');
  assert.ok(isBlue(await page.colourAt(2, 0.8)) && !isBlue(await page.colourAt(2, 0.3)));
  await page.press('f', ...'speck', 'Enter');
  assert.ok(isBlue(await page.colourAt(2, 0.9985)), 'a frame too narrow to draw is marked');
  await page.click('tbody td', 'speck', 2);
  assert.match(await page.tooltipAt(2, 0.5), /^speck/);
}

async function stepping(page) {
  const position = () => page.text('#position');
  await page.press('/', ...'/^leaf$/');
  assert.equal(await position(), '0 of 4');
  await page.press('Enter');
  assert.match(`${await position()} ${await page.text('#status')}`, /^1 of 4 leaf.*20,000/);
  await page.press('n', 'n', 'N');
  assert.equal(await page.inPage(() => document.querySelector('#search').value), '/^leaf$/');
  assert.match(`${await position()} ${await page.text('#status')}`, /^2 of 4 leaf.*6,000/);
  await page.click('#next');
  assert.equal(await position(), '3 of 4');
  for (let i = 0; i < 3; i++) await page.click('#previous');
  assert.equal(await position(), '4 of 4');
}

async function searchInZoom(page) {
  await page.clickAt(await page.spot(2, 0.95));
  await page.press('/', ...'/^leaf$/');
  assert.equal(await page.text('#matches'), '1 function, 99.9% of east');
  await page.press('Enter', 'Enter', 'Enter');
  assert.match(await page.text('#position') + await page.text('#status'), /^1 of 2leaf.*2,000/);
  await page.press('Escape', 'Escape', '0');
  await page.clickAt(await page.spot(2, 0.95));
  await page.press('/', ...'north');
  assert.match(await page.text('#matches'), /^None in this zoom/);
  await page.press('Enter');
  assert.match(await page.text('#status'), /^north/);
}

async function searchForCaller(page) {
  await page.press('i', '/', ...'north', 'Enter');
  assert.match(await page.text('#status'), /^north.*6,000/);
  assert.match(await page.tooltipAt(1, 0.5), /^leaf/);
}

// The first click scrolls the graph, which puts a deeper frame under the second.
async function doubleClick(page) {
  const expected = await page.tooltipAt(13, 0.3);
  await page.clickAt(await page.spot(13, 0.3), 2);
  assert.ok(await page.inPage(() => document.querySelector('#flame').scrollTop) > 0);
  assert.ok((await page.text('#status')).includes(/Calls\s+(\S+)/.exec(expected)[1]));
}

async function address(page) {
  const view = async () => [
    await page.text('#metrics [aria-pressed="true"]'), await page.text('#panel h2'),
    await page.inPage(() => document.querySelector('#search').value),
    (await page.tooltipAt(2, 0.01)).split('\n')[0],
  ];
  const written = (part) => page.until((text) => location.hash.includes(text), part);
  await page.clickAt(await page.spot(2, 0.95));
  await written('zoom=east');
  await page.click('#metrics button', 'Time');
  await written('metric=time');
  await page.press('/', ...'rep');
  await written('query=rep');
  await page.click('tbody td', 'leaf');
  await written('selected=leaf');
  assert.deepEqual(await view(), ['Time', 'leaf', 'rep', 'east']);
  const link = await page.inPage(() => location.href);

  for (let steps = 0; (await view())[0] === 'Time'; steps++) {
    assert.ok(steps < 6);
    const hash = await page.inPage(() => [location.hash, history.back()][0]);
    await page.until((old) => location.hash !== old, hash);
  }
  assert.deepEqual(await view(), ['Calls', 'east', '', 'east']);
  await page.visit(link);
  assert.deepEqual(await view(), ['Time', 'leaf', 'rep', 'east']);
  await page.visit(link.replace(/#.*/, '#metric=no&zoom=main&zoom=%zz&selected=no&span=x&only=1'));
  assert.equal((await view())[3], 'descend');
}

// `east` allocates nothing, so it has no width there.
async function metricKeepsZoom(page) {
  await page.clickAt(await page.spot(2, 0.95));
  await page.click('#metrics button', 'Allocated');
  assert.match(await page.text('#status'), /^east.*no width here/);
  await page.click('#metrics button', 'Calls');
  assert.match(await page.tooltipAt(2, 0.01), /^east/);
}

async function labelledFigures(page) {
  await page.click('#metrics button', 'Allocated');
  await page.press('f', ...'collect', 'Enter');
  const panel = await page.text('#panel');
  assert.match(panel, /Allocated\s+Self\s+0 B\s+Total\s+\d+ B/);
  assert.match(panel, /Other metrics\s+Self\s+Total\s+Time\s+\S+ .?s\s+\S+ .?s/);
}

async function roomAndStillness(page) {
  const boxes = () => page.inPage(() => [...document.querySelectorAll(
    '#metrics button, .toolbar input, .toolbar button, th, #flame, #table, #panel')]
    .map((each) => each.getBoundingClientRect().toJSON()));
  const first = await boxes();
  await page.press('/', ...'leaf', 'Enter', 'f', ...'north');
  assert.deepEqual(await boxes(), first);
  for (const label of await page.texts('#metrics button')) {
    await page.click('#metrics button', label);
    assert.deepEqual(await boxes(), first, label);
  }
  const [graphRows, tableRows, scrolls] = await page.inPage(() => [
    document.querySelector('#flame').clientHeight / ROW_HEIGHT,
    document.querySelector('#table').clientHeight / document.querySelector('th').offsetHeight - 1,
    document.documentElement.scrollHeight > innerHeight,
  ]);
  assert.ok(graphRows >= 16 && tableRows >= 7.5 && !scrolls, `${graphRows} and ${tableRows} rows`);
}

async function noTimeline(page) {
  await page.click('#views button', 'Timeline');
  assert.match(await page.text('#timeline'), /no timeline[^]*KPRF_TIMELINE/);
  await page.press('l', '+', 'ArrowLeft', '.', 'Enter', 'n', 'g');
  assert.match(await page.tooltipAt(1, 0.5), /^main/);
}

module.exports = async (page) => {
  for (const step of [filter, rowLightsFrames, stepping, searchInZoom, searchForCaller, doubleClick,
    address, metricKeepsZoom, labelledFigures, roomAndStillness, noTimeline]) {
    await page.open('report.html', SMALL);
    await step(page);
  }
};
