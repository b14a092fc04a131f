// Compares the page of runs of tests/programs/page_shifted.c with the text's own numbers. One old
// run was disturbed, and the time of `step` moved from under `right` to under `left`.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { nanoseconds } = require('./browser');

const diff = JSON.parse(fs.readFileSync('diff.json', 'utf8'));

function assertShows(text, value) {
  assert.ok(Math.abs(nanoseconds(text) - value) <= 0.006 * Math.abs(value), `${text} for ${value}`);
}

module.exports = async (page) => {
  await page.open('diff.html');
  const [before, after, change, noise] = await page.texts('#summary dd');
  assertShows(before, diff.whole.old_value);
  assertShows(after, diff.whole.new_value);
  assertShows(change, diff.whole.change);
  assertShows(noise, diff.whole.noise);
  assert.match(change, /^\+/, 'the disturbed run must not turn a slowdown into a gain');
  assertShows(/Change.*/s.exec(await page.tooltipAt(0, 0.5))[0], diff.whole.change);

  const rows = await page.rows();
  assert.equal(rows.length, diff.functions.length);
  for (const func of diff.functions) {
    const row = rows.find((each) => each.Function === func.name);
    assertShows(row['Old self'], func.old_self);
    assertShows(row['New self'], func.new_self);
    assertShows(row['Self change'], func.self_change);
    assertShows(row['Total change'], func.total_change);
    assertShows(row.Noise, func.self_noise);
    assert.equal(row['Self change'].includes('noise'), func.within_noise);
  }

  // `left` has one path, so that frame's figures are the function's.
  const left = diff.functions.find((func) => func.name === 'left');
  await page.press('/', ...'left', 'Enter');
  const caller = await page.tooltipAt(2, 0.5);
  assertShows(/Change.*/s.exec(caller)[0], left.total_change);
  assertShows(/Noise.*/s.exec(caller)[0], left.total_noise);
  assertShows(/Noise(?!.*Noise).*/s.exec(await page.text('#panel'))[0], left.total_noise);
  const moved = await page.tooltipAt(3, 0.5);
  assert.match(moved, /^step[^]*Change\s+\+/);
  assert.doesNotMatch(moved, /within the noise/);
  await page.press('i', 'Escape', '/', ...'left', 'Enter');
  assert.match(await page.text('#status'), /^left.*Change \+/);
  assert.doesNotMatch(await page.text('#status'), /within the noise/);
};
