// The page keeps the user's place, answers its keys, and fits its window.
/* global RULER_HEIGHT, TITLE_HEIGHT, ROW_HEIGHT, allLanes, laneTop, state */
'use strict';
const assert = require('node:assert/strict');

const SMALL = { width: 800, height: 700 }, LAPTOP = { width: 1280, height: 800 };

// A point of a track, which is scrolled to: a depth, or -1 for its title, and a fraction across.
async function spot(page, name, depth, across) {
  const at = await page.inPage((n, d, a) => {
    const viewport = document.querySelector('#timeline');
    const top = laneTop(allLanes, allLanes.find(({ track }) => track.label.endsWith(n)));
    viewport.scrollTop = top - RULER_HEIGHT;
    const { x, y, width } = viewport.querySelector('canvas').getBoundingClientRect();
    const row = d < 0 ? TITLE_HEIGHT / 2 : TITLE_HEIGHT + (d + 0.5) * ROW_HEIGHT;
    return { x: Math.round(x + a * width), y: Math.round(y + top - viewport.scrollTop + row) };
  }, name, depth, across);
  await page.settle();
  return at;
}

const written = (page, part) => page.until((text) => location.hash.includes(text), part);
const scrollOf = (page) => page.inPage(() => document.querySelector('#timeline').scrollTop);

async function choices(page) {
  // So brief a run may have no sample of a function's work, but it has all of its calls.
  await page.open('hang.html', { ...SMALL, height: 540, hash: '#view=timeline&metric=calls' });
  await page.clickAt(await spot(page, 'sleeper', 0, 0.9));
  const call = await page.text('#status');
  assert.match(call, /^sleeper.*Open for/);
  await written(page, 'call=');
  await page.reload();
  assert.equal(await page.text('#status'), call);
  // Threads start in any order, so its track may be on the first screen.
  const { top, from, to } = await page.inPage(() => {
    const { scrollTop, clientHeight } = document.querySelector('#timeline');
    const lane = allLanes.find(({ track }) => track.label.endsWith('sleeper'));
    return { top: laneTop(allLanes, lane) + TITLE_HEIGHT, from: scrollTop, to: scrollTop + clientHeight };
  });
  assert.ok(from <= top && top < to, `its row at ${top} is in view from ${from} to ${to}`);

  await page.clickAt(await spot(page, 'saver', -1, 0.2));
  const track = await page.text('#status');
  assert.match(track, /^thread \d+ saver/);
  await page.until(() => !location.hash.includes('call='));
  const link = await page.inPage(() => location.href);
  await page.inPage(() => history.back());
  await written(page, 'call=');
  assert.equal(await page.text('#status'), call);
  await page.visit(link);
  assert.equal(await page.text('#status'), track);
}

async function folding(page) {
  const height = () => page.inPage(() => laneTop(allLanes, null));
  const whole = await height();
  await page.clickAt(await spot(page, 'sleeper', -1, 0.015));
  const folded = await height();
  assert.ok(folded < whole);
  await written(page, 'folded=');
  await page.reload();
  assert.equal(await height(), folded);
  await page.press('x');
  assert.ok(await height() < folded);
  await page.press('X');
  assert.equal(await height(), whole);
}

async function keysAndWheel(page) {
  const span = () => page.inPage(() => state.span);
  await page.press('/', ...'audit', 'Enter');
  const found = await span();
  await page.press('+');
  assert.ok((await span())[0] > found[0], 'keys work while the search has the focus');
  await page.press('Escape', 'g');
  assert.equal(await page.text('#views [aria-pressed="true"]'), 'Flame graph');
  await page.press('/', ...'teller', 'Enter', 'ArrowDown');
  assert.match(await page.text('#status'), /^transfer/);

  await page.click('#views button', 'Timeline');
  await page.press('Escape', '0', '+');
  const zoomed = await span(), at = await spot(page, 'hung', 0, 0.5);
  assert.ok(zoomed, 'and after a click on a button');
  await page.wheel(at, 60);
  await page.until(() => document.querySelector('#timeline').scrollTop > 0);
  assert.deepEqual(await span(), zoomed, 'the wheel scrolls');
  await page.wheel(at, -100, 'Control');
  await page.until((start) => state.span[0] > start, zoomed[0]);
}

async function slowCallAgain(page) {
  await page.click('#tabs button', 'Slow calls');
  await page.click('tbody td');
  const view = async () => [await scrollOf(page), await page.inPage(() => state.span)];
  const chosen = await view();
  await page.press('+', 'ArrowLeft');
  await page.inPage(() => document.querySelector('#timeline').scrollTo(0, 1e6));
  await page.click('tbody td');
  assert.deepEqual(await view(), chosen);
  assert.match(await page.text('#panel'), /Slow call #1[^]*Waits for\s+(checking|savings), held/);
}

async function layout(page) {
  for (const [file, size] of [['family.html', SMALL], ['family.html', LAPTOP],
    ['hang.html', SMALL], ['diff.html', SMALL], ['diff.html', LAPTOP]]) {
    await page.open(file, size);
    for (const tab of await page.texts('#tabs button')) {
      await page.click('#tabs button', tab);
      const faults = await page.inPage(() => {
        const all = (selector) => [...document.querySelectorAll(selector)];
        const isInWindow = (each) => each.getBoundingClientRect().bottom <= innerHeight &&
          each.getBoundingClientRect().right <= innerWidth;
        return [
          ...all('th, td:not(.text), .toolbar, .figures > div, #panel, body')
            .filter((each) => each.scrollWidth > each.clientWidth + 1),
          ...all('#panel, #table, #flame').filter((each) => !isInWindow(each)),
          ...all('td.code:not([hidden])').filter((each) => each.clientWidth < 140),
        ].map((each) => `${each.tagName} ${each.id} ${each.textContent.slice(0, 40)}`);
      });
      assert.deepEqual(faults, [], `${tab} of ${file} at ${size.width}`);
    }
  }
}

async function longNames(page) {
  await page.open('family.html', LAPTOP);
  await page.press('f', ...'::serve', 'Enter');
  const height = () => page.inPage(() => document.querySelector('.folded').offsetHeight);
  const line = await height();
  await page.click('.folded');
  assert.ok(await height() > 2 * line);
  await page.click('.folded');
  assert.equal(await height(), line);
}

module.exports = async (page) => {
  for (const step of [choices, folding, keysAndWheel, slowCallAgain, layout, longNames]) {
    await step(page);
  }
};
