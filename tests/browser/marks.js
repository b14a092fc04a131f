// Opens the pages of unusual profiles, which tests/reader/html.c has made.
'use strict';
const assert = require('node:assert/strict');

async function hostileNames(page) {
  await page.open('names.html');
  const names = await page.texts('tbody td:first-child');
  for (const name of [
    '</script><script>window.broken = 1</script>', '<img src=x onerror="window.broken = 1">',
    '<!--<script>', '@PROFILE@ ${x} \\u0041 &amp; \'', '__proto__', 'two\\x0alines\\x1b[31m',
    'café \\xff',
  ]) {
    assert.ok(names.includes(name), `${name} in ${names}`);
    await page.click('tbody td', name);
    assert.equal(await page.text('#panel h2'), name);
  }
  await page.press('/', ...'</script>', 'Enter');
  assert.match(await page.tooltipAt(2, 0.5), /^<\/script><script>/);
  await page.click('#tabs button', 'Threads');
  assert.match(await page.text('tbody'), /^<b>thread<\/b>/);
  assert.match(await page.text('h1'), /<\/title><i>/);
  assert.deepEqual(await page.inPage(() =>
    [window.broken, document.querySelectorAll('img, b, h1 *').length, document.scripts.length]),
  [null, 0, 2]);
}

async function pruned(page) {
  await page.open('pruned.html');
  assert.match(await page.text('#notes'), /pruned to [\d,]+ of 131,072 call paths/);
  assert.match(await page.tooltipAt(0, 0.5), /Calls\s+131k \(100%\)/);
  assert.match(await page.text('tbody'), /^left\b[^]*?65,536/m);
  await page.press('g', ...Array(20).fill('ArrowDown'));
  await page.press('i');
  assert.match(await page.tooltipAt(1, 0.1), /^left[^]*65,536/);
  assert.match(await page.tooltipAt(2, 0.1), /^\(paths left out\)/);
}

async function cutWhileRecording(page) {
  await page.open('cut.html');
  assert.match(await page.text('#facts'), /has losses/);
  assert.match(await page.text('#notes'), /KPRF_MAX_SIZE/);
  await page.press('g', ...Array(3).fill('ArrowDown'), 'ArrowRight');
  const seen = await page.text('#status');
  await page.press('ArrowLeft');
  assert.match(seen + await page.text('#status'), /cut here/);
}

async function deep(page) {
  await page.open('deep.html');
  assert.match(await page.text('#notes'), /cut at a depth of 1000/);
  assert.match(await page.text('tbody'), /^descend\b[^]*?100,000/m);
  await page.press('/', ...'descend', 'Enter');
  await page.inPage(() => document.querySelector('#flame').scrollTo(0, 1e6));
  await page.settle();
  const lastRow = await page.inPage(() => document.querySelector('canvas').height / ROW_HEIGHT - 1);
  assert.match(await page.tooltipAt(lastRow, 0.1), /^\(paths left out\)/);
}

async function unfinishedAndEstimated(page) {
  await page.open('killed.html');
  assert.match(await page.text('#facts'), /unfinished/);
  assert.match(await page.text('#notes'), /did not finish/);
  await page.open('count.html');
  assert.match(await page.text('#summary'), /CPU time\s+~/);
  assert.match(await page.text('tbody'), /^crunch\s+~/m);
  await page.click('#tabs button', 'Threads');
  assert.match(await page.text('tbody'), /~\d/);
  await page.open('auto.html');
  assert.match(await page.tooltipAt(0, 0.5), /^all\s+Raw time.*\s+~/);
  assert.match(await page.tooltipAt(1, 0.01), /^main[^]*Raw time.*\s+~/);
}

async function empty(page) {
  await page.open('empty.html');
  await page.clickAt(await page.spot(0, 0.5));
  await page.press('ArrowDown', 'Enter', 'i', 'm', 'f', 'Enter', 'Escape', '/', 'x', 'Enter');
  assert.match(await page.text('#panel'), /No function was recorded/);
}

async function withoutTree(page) {
  await page.open('classic.html', { width: 600 });
  assert.match(await page.tooltipAt(1, 0.1), /274k ticks/);
  assert.ok(await page.inPage(() => document.documentElement.scrollWidth <= innerWidth));
}

module.exports = async (page) => {
  for (const step of [hostileNames, pruned, cutWhileRecording, deep, unfinishedAndEstimated]) {
    await step(page);
  }
  await empty(page);
  await withoutTree(page);
};
