// The comparison of two sets of runs of tests/programs/varied.c, in which crunch grew much longer
// and wait_for much shorter; and of the same runs' calls, which did not change.
'use strict';
const assert = require('node:assert/strict');

async function colourOf(page, name) {
  await page.press('/', ...name, 'Enter', 'Escape', 'Escape');
  await page.click('h1');
  const [red, , blue] = await page.colourAt(2, 0.5);
  return red > blue + 15 ? 'red' : blue > red + 30 ? 'blue' : 'grey';
}

module.exports = async (page) => {
  for (const scheme of ['light', 'dark']) {
    await page.open('diff.html', { scheme });
    assert.equal(await colourOf(page, 'crunch'), 'red');
    assert.match(await page.tooltipAt(2, 0.5), /^crunch[^]*Change\s+\+[^]*Calls\s+1 → 1/);
    await page.click('#metrics button', 'Old');
    assert.equal(await colourOf(page, 'wait_for'), 'blue');
    assert.match(await page.tooltipAt(2, 0.5), /^wait_for[^]*Change\s+−/);
  }
  assert.match(await page.text('h1'), /^old → new/);
  assert.match(await page.text('#facts'), /means of 4 and 3 runs/);
  assert.deepEqual((await page.texts('tbody td:first-child')).slice(0, 2).toSorted(),
    ['crunch', 'wait_for']);
  assert.match(await page.text('tbody'), /noise/);
  await page.click('tbody td', 'leaf');
  assert.match(await page.text('#panel'), /Old calls\s+1,007\s+New calls\s+1,007\s+Change\s+0/);

  await page.open('calls.html');
  assert.equal(await colourOf(page, 'loop'), 'grey');
  assert.match(await page.text('#summary'),
    /Calls, old\s+1,031\s+Calls, new\s+1,031\s+Change.*\s+0/);
};
