// The timeline and the waits of tests/programs/page_server.c, whose ring has long moved past the
// request that stalled; and the marks of its `light` profile.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { nanoseconds } = require('./browser');

const json = (name) => JSON.parse(fs.readFileSync(name, 'utf8'));
const isNear = (a, b, share = 0.006) => Math.abs(a - b) <= share * Math.abs(b);

// A point in the first track that is in view: a depth, and a fraction across.
function spot(page, depth, across) {
  return page.inPage((d, a) => {
    const { x, y, width } = document.querySelector('#timeline canvas').getBoundingClientRect();
    return { x: x + a * width, y: y + RULER_HEIGHT + TITLE_HEIGHT + (d + 0.5) * ROW_HEIGHT };
  }, depth, across);
}

async function tooltipAt(page, depth, across) {
  await page.moveTo(await spot(page, depth, across));
  await page.settle();
  return page.text('#tooltip:not([hidden])');
}

// Does something, and returns the texts and the number of shapes of the painting that follows.
async function painting(page, action) {
  await page.inPage(() => {
    const pen = document.querySelector('#timeline canvas').getContext('2d');
    for (const name of ['fillText', 'fillRect', 'fill', 'clearRect']) {
      pen[name] = (...values) => {
        if (name === 'clearRect' && values[3] > 100) window.painted = { texts: [], shapes: 0 };
        else if (name === 'fillText') window.painted.texts.push(values[0]);
        else window.painted.shapes++;
        CanvasRenderingContext2D.prototype[name].apply(pen, values);
      };
    }
  });
  await action();
  return page.inPage(() => window.painted);
}

async function overview(page) {
  const calls = await page.inPage(() => profile.tracks.flatMap((track) => track.calls.gap).length);
  assert.ok(calls >= 200000, `${calls} calls`);
  const { texts, shapes } = await painting(page, () => page.press('l'));
  assert.ok(shapes < calls / 50, `${shapes} shapes: the work must follow the pixels`);
  assert.match(texts.join('\n'),
    /^thread \d+ prog\nreaches back .*s; older[^]*^thread \d+ idler\nall of its timed calls/m);
  assert.ok(texts.includes('rare'), 'the first view has the slowest call');
  assert.match(await tooltipAt(page, 0, 0.5), /^main[^]*Open for[^]*Still open/);
  await page.press('/', ...'crash', 'Enter');
  assert.equal(await page.text('#position'), '1 of 1');
  assert.match(await page.text('#status'), /^crash.*Still open/);
  await page.press('Escape', 'Escape', '0');
}

async function slowCall(page) {
  const [expected] = json('slow.json').slow_calls;
  await page.click('#tabs button', 'Slow calls');
  const [row] = await page.rows();
  assert.equal(row.Function, `${expected.name} [pinned]`);
  assert.ok(isNear(nanoseconds(row.Total), expected.total_ns));
  await page.press('g');
  await page.click('tbody td');
  assert.equal(await page.text('#panel h2'), expected.name);
  assert.match(await tooltipAt(page, 1, 0.5), /^request/);
  assert.match(await tooltipAt(page, 3, 0.5), /^usleep[^]*A wait/);
  assert.match(await tooltipAt(page, 2, 0.8), /^rare/);
  assert.doesNotMatch(await tooltipAt(page, 2, 0.97), /^rare/, 'the call just fits the view');
  await page.clickAt(await spot(page, 2, 0.5));
  assert.equal(await page.text('#panel h2'), 'rare');
  await page.until(() => location.hash.includes('selected=rare'));
  await page.visit(await page.inPage(() => location.href));
  assert.match(await tooltipAt(page, 2, 0.5), /^rare/);
}

async function zoomAndPan(page) {
  const view = async () => {
    const [from, to] = await page.inPage(() => state.span);
    return { from, length: to - from, at: (across) => from + across * (to - from) };
  };
  const first = await view();
  await page.wheel(await spot(page, 2, 0.25), -700, 'Control');
  await page.until((length) => state.span[1] - state.span[0] < length / 2, first.length);
  const zoomed = await view();
  assert.ok(Math.abs(zoomed.at(0.25) - first.at(0.25)) < zoomed.length / 100, 'about the pointer');
  await page.drag(await spot(page, 2, 0.6), await spot(page, 2, 0.4));
  const dragged = await view();
  assert.ok(isNear(dragged.from - zoomed.from, 0.2 * zoomed.length, 0.02));
  await page.press('ArrowLeft');
  assert.ok((await view()).from < dragged.from);
  await page.press('+');
  assert.ok((await view()).length < 0.8 * zoomed.length);
  await page.press('-');
  assert.ok(isNear((await view()).length, zoomed.length));
}

async function sharedSelection(page) {
  await page.click('#tabs button', 'Functions');
  await page.click('tbody td', 'request', 2);
  assert.ok(nanoseconds(await page.text('#status')) >= 299e6, 'a row opens its longest call');
  await page.press('l', '.');
  assert.match(await page.text('#status'), /^request/);
  assert.ok(nanoseconds(await page.text('#status')) < 299e6);
}

async function waits(page) {
  await page.open('report.html');
  assert.equal(await page.text('#metrics [aria-pressed="true"]'), 'Work');
  assert.doesNotMatch((await page.rows())[0].Function, /waiting/);
  await page.press('m');
  assert.match((await page.rows()).find((row) => /^usleep/.test(row.Function)).Function, /waiting/);
  await page.click('#tabs button', 'Waits');
  const rows = await page.rows(), expected = json('waits.json').waits;
  assert.deepEqual(rows.map((row) => [row.Function, row.Call, Number(row.Count)]),
    expected.map((wait) => [wait.function, wait.call, wait.count]));
  rows.forEach((row, at) => assert.ok(isNear(nanoseconds(row.Waited), expected[at].total_ns)));

  await page.click('#tabs button', 'Threads');
  await page.click('tbody td', 'idler');
  await page.click('#tabs button', 'Waits');
  assert.deepEqual((await page.rows()).map((row) => [row.Function, row.Count]), [['idle', '3']]);
  await page.press('l');
  assert.match(await tooltipAt(page, 0, 0.5), /^idle/);
}

async function lightMarks(page) {
  const { functions } = json('light.json'), parse = functions.find(({ name }) => name === 'parse');
  await page.open('light.html');
  assert.match(await page.text('#facts'), /light mode/);
  const row = (await page.rows()).find((each) => each.Function.startsWith('parse'));
  assert.match(row.Self, /^~/);
  assert.equal(row.Calls, parse.calls.toLocaleString('en-US'));
  assert.equal(row.Timed, String(parse.timed_calls));
  await page.click('tbody td', 'parse');
  const panel = await page.text('#panel');
  assert.match(panel, /only counted[^]*p99\.9[^]*Callers[^]*request\s+2\.00M×/);
  assert.match(panel, new RegExp(`of ${parse.timed_calls} timed calls? only`));
}

module.exports = async (page) => {
  await page.open('report.html');
  for (const step of [overview, slowCall, zoomAndPan, sharedSelection, waits, lightMarks]) {
    await step(page);
  }
};
