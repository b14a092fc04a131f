// Uses the page of tests/programs/varied.c, by mouse and then by keyboard. Most steps show calls,
// whose widths are the same in every run.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');

const report = JSON.parse(fs.readFileSync('report.json', 'utf8'));

async function summary(page) {
  assert.match(await page.text('h1'), /prog/);
  assert.match(await page.text('#summary'), /Calls\s+1,031/);
  assert.match(await page.text('#summary'), /CPU\s+~/);
  const metrics = await page.texts('#metrics button');
  for (const label of ['Time', 'Calls', 'CPU', 'Allocated', 'page-faults']) {
    assert.ok(metrics.includes(label), `${label} in ${metrics}`);
  }
}

async function tableMatchesJson(page) {
  const names = await page.texts('tbody td:first-child');
  const calls = await page.texts('tbody td:nth-child(4)');
  // The page adds a file to tell namesakes apart, such as libc's clock_gettime and the vDSO's.
  const shown = names.map((name, i) =>
    `${name.replace(/( \[.*\])?( \*)?$/, '')} ${calls[i].replaceAll(',', '')}`);
  const expected = report.functions.map((func) => `${func.name} ${func.calls ?? '–'}`);
  assert.deepEqual(shown.toSorted(), expected.toSorted());
  const hottest = report.functions.reduce((a, b) => (b.self_ns > a.self_ns ? b : a));
  assert.equal(names[0], hottest.name);
  const [, number, unit] = /([\d.]+) (m?)s/.exec((await page.texts('tbody td:nth-child(2)'))[0]);
  assert.ok(Math.abs((number * (unit ? 1e6 : 1e9)) / hottest.self_ns - 1) < 0.006);
}

async function zoom(page) {
  await page.click('#metrics button', 'Calls');
  assert.match(await page.tooltipAt(0, 0.5), /^all\s+Calls\s+1,031 \(100%\)/);
  assert.match(await page.tooltipAt(3, 0.5), /^leaf\s+varied\.c:\d+\s+Calls\s+1,000 \(97\.0%\)/);
  assert.equal(await page.tooltipAt(5, 0.5), '');
  await page.clickAt(await page.spot(2, 0.98));
  assert.equal(await page.text('#panel h2'), 'ping');
  assert.match(await page.tooltipAt(2, 0.05), /^ping[^]*Calls\s+21 /);
  assert.match(await page.tooltipAt(3, 0.5), /^pong/);
  await page.click('#metrics button', 'Time');
  assert.match(await page.tooltipAt(2, 0.05), /^ping[^]*Time/, 'a new metric keeps the zoom');
  await page.click('#metrics button', 'Calls');
  await page.click('#reset');
  assert.match(await page.tooltipAt(2, 0.05), /^loop/);
}

async function inverted(page) {
  await page.click('#invert');
  assert.match(await page.tooltipAt(1, 0.5), /^leaf[^]*1,007/);
  assert.match(await page.tooltipAt(2, 0.5), /^loop[^]*1,000/);
  assert.match(await page.tooltipAt(3, 0.5), /^main[^]*1,000/);
  await page.click('#invert');
}

async function search(page) {
  const before = [await page.colourAt(2, 0.5), await page.colourAt(3, 0.5)];
  await page.click('#search');
  await page.press(...'LEAF');
  assert.equal(await page.text('#matches'), '1 function, 97.7%');
  const [dimmed, found] = [await page.colourAt(2, 0.5), await page.colourAt(3, 0.5)];
  assert.notDeepEqual(dimmed, before[0]);
  assert.ok(found[2] > found[0] && before[1][2] < before[1][0], 'a match turns violet');
  await page.press('Escape', '/', ...'/^p.ng$/', 'Enter');
  assert.equal(await page.text('#matches'), '2 functions, 2.0%', 'nested matches count once');
  assert.match(await page.text('#status'), /^ping/);
  await page.press('Escape', '/', ...'/(/');
  assert.equal(await page.text('#matches'), 'No match');
  await page.press('Escape', 'Escape', 'Escape');
  assert.deepEqual(await page.colourAt(3, 0.5), before[1]);
}

async function otherMetrics(page) {
  await page.click('#metrics button', 'Allocated');
  await page.click('tbody td', 'gather');
  assert.match(await page.text('#panel'), /Self\s+391 KiB[^]*Allocations\s+100\b/);
  assert.match(await page.tooltipAt(2, 0.1), /^gather[^]*391 KiB/);
  await page.click('#metrics button', 'CPU');
  assert.match(await page.tooltipAt(2, 0.1), /^crunch[^]*CPU\s+~[^]*estimate/);
  assert.match(await page.text('#legend'), /~ marks an estimate/);
  await page.clickAt(await page.spot(2, 0.1));
  assert.match(await page.text('#panel'), /Hot lines[^]*varied\.c:4[56]/);
  await page.click('#metrics button', 'Time');
}

async function tablesAndPanel(page) {
  const firstName = async () => (await page.texts('tbody td'))[0];
  await page.click('th button', 'Calls');
  assert.match(await firstName(), /^leaf/);
  await page.click('#filter');
  await page.press(...'/^p.ng$/');
  assert.match(await page.text('#row-count'), /^2 of/);
  await page.click('th button', 'Function');
  assert.match(await firstName(), /^ping/);
  await page.click('th button', 'Function');
  assert.match(await firstName(), /^pong/);

  await page.click('tbody td', 'ping');
  assert.match(await page.text('#panel'),
    /Callers[^]*main\s+1×[^]*pong\s+6×[^]*Callees[^]*leaf\s+7×/);
  await page.click('#panel button', 'leaf');
  assert.match(await page.text('#panel'), /^leaf[^]*loop\s+1,000×/);
  const counted = await page.inPage(() => [...document.querySelectorAll('.histogram i')]
    .reduce((sum, bar) => sum + Number(/about ([\d,]+)/.exec(bar.title)[1].replace(',', '')), 0));
  assert.ok(Math.abs(counted - 1007) <= 24, `the histogram holds ${counted} calls`);

  await page.click('#tabs button', 'Threads');
  assert.deepEqual((await page.rows()).map((row) => row.Calls).toSorted(), ['1,026', '5']);
  await page.click('#tabs button', 'Modules');
  assert.match(await page.text('tbody'), /^prog\s.*1,031[^]*libc\.so\.6\s+–/m);
}

async function keyboardAlone(page) {
  const status = () => page.text('#status');
  await page.press('m', 'g', 'ArrowDown', 'ArrowDown');
  assert.match(await status(), /^loop.*Calls 1,001/);
  await page.press('ArrowRight', 'Enter');
  assert.match(await page.tooltipAt(2, 0.05), /^ping/);
  await page.press('Backspace');
  assert.match(await status(), /^main/);
  await page.press('i', 'ArrowDown');
  assert.match(await status(), /^leaf.*1,007/);
  await page.press('f', ...'/^p.ng$/', 'Enter');
  const first = await page.text('#panel h2');
  await page.press('ArrowDown');
  assert.deepEqual([first, await page.text('#panel h2')].toSorted(), ['ping', 'pong']);
  const height = () => page.inPage(() => document.querySelector('canvas').height);
  const usual = await height();
  await page.press('e');
  assert.ok(await height() > 1.5 * usual);
  await page.press('e', '?');
  assert.match(await page.text('dialog[open]'), /Invert the graph/);
  await page.press('Escape');
  assert.equal(await page.text('dialog[open]'), '');

  const reached = new Set();
  for (let i = 0; i < 50; i++) {
    await page.press('Tab');
    reached.add(await page.inPage(() => document.activeElement.closest('[id]')?.id));
  }
  for (const id of ['theme', 'metrics', 'invert', 'search', 'flame', 'tabs', 'table', 'panel']) {
    assert.ok(reached.has(id), `Tab reaches ${id}`);
  }
}

async function themes(page) {
  const isDark = () => page.inPage(() =>
    Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);
  assert.equal(await isDark(), true, 'it follows the system');
  await page.click('#theme');
  assert.equal(await isDark(), false);
  await page.press('t');
  assert.equal(await isDark(), true);
}

module.exports = async (page) => {
  await page.open('report.html');
  for (const step of [summary, tableMatchesJson, zoom, inverted, search, otherMetrics]) {
    await step(page);
  }
  await tablesAndPanel(page);
  await page.open('report.html', { scheme: 'dark' });
  await keyboardAlone(page);
  await themes(page);
};
