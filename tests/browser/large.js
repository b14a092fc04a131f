// Pages of tests/programs/page_large.c, which cannot hold all, and must say what they leave out.
/* global allLanes, describeReach, rootFrame, scope, widthOf */
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');

module.exports = async (page) => {
  await page.open('functions.html', { hash: '#metric=calls' });
  assert.ok(fs.statSync('functions.html').size < 6e6);
  assert.match(await page.text('#notes'), /holds the [\d,]+ largest of 30,002 functions/);
  assert.match(await page.text('#row-count'), /^[\d,]+ of 30,002 rows/);
  await page.click('tbody td', 'main');
  assert.match(await page.text('#panel'), /Callees[^]*left out/);
  for (let side = 0; side < 2; side++) {
    assert.deepEqual(await page.inPage(() => [widthOf(rootFrame()), scope.sums[1]]), [30002, 30002]);
    await page.press('i');
  }
  await page.open('named.html');
  assert.deepEqual((await page.rows()).map((row) => row.Function.replace(' *', '')),
    ['region 29999']);

  await page.open('calls.html', { hash: '#view=timeline&query=slowest' });
  const reach = await page.inPage(() => describeReach(allLanes[0].track));
  assert.match(reach, /^before .*s, this page leaves out calls of .*s or less$/);
  assert.equal(await page.text('#matches'), '1 call');
  const box = await page.inPage(() => document.querySelector('#timeline').getBoundingClientRect());
  await page.moveTo({ x: box.x + 20, y: box.y + 72 });
  await page.settle();
  assert.match(await page.text('#tooltip'), /^slowest/, 'the first view has it');
};
