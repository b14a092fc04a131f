// The page of tests/programs/page_crew.c: three threads, and a child that was killed.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { nanoseconds } = require('./browser');

const json = (name) => JSON.parse(fs.readFileSync(name, 'utf8'));
const report = json('report.json');
const child = report.processes.find((process) => process.state !== 'finished');

async function callsByName(page) {
  await page.click('#tabs button', 'Functions');
  const rows = await page.rows();
  return Object.fromEntries(rows.map((row) => [row.Function.replace(' *', ''), row.Calls]));
}

async function killedChild(page) {
  assert.match(await page.text('h1'), /^2 processes/);
  assert.match(await page.text('#facts'), new RegExp(`unfinished: process ${child.pid}\\b`));
  assert.match(await page.text('#notes'), new RegExp(`process ${child.pid}\\b.*main > doomed`));
  await page.click('#tabs button', 'Open stacks');
  assert.deepEqual((await page.rows()).map((row) => [row.Pid, row.Stack]),
    [[String(child.pid), 'main > doomed']]);
}

async function oneThread(page) {
  const { tid } = report.threads.find((thread) => thread.name === 'packer');
  await page.click('#tabs button', 'Threads');
  await page.press('f', ...String(tid));
  assert.deepEqual((await page.rows()).map((row) => row.Name), ['packer']);
  await page.click('tbody td');
  assert.match(await page.text('#only'), new RegExp(`^Only thread ${tid} packer`));
  assert.match(await page.tooltipAt(1, 0.99), /^pack\b/);
  assert.deepEqual(await callsByName(page), { shared: '5', pack: '1' });

  const [row] = await page.rows();
  const expected = json('packer.json').functions.find((func) => func.name === 'shared');
  assert.ok(Math.abs(nanoseconds(row.Self) / expected.self_ns - 1) < 0.006);
  assert.ok(nanoseconds(row['Raw p50']) > 15e6, 'the percentiles are the thread’s own');
  assert.match(await page.text('#panel'), /^shared[^]*Callers[^]*pack\s+5×/);
  assert.doesNotMatch(await page.text('#panel'), /bake/);

  await page.until(() => location.hash.includes('only=') && !location.hash.includes('sheet='));
  await page.visit(await page.inPage(() => location.href));
  assert.deepEqual(await callsByName(page), { shared: '5', pack: '1' });
  await page.click('#only');
  assert.equal((await callsByName(page)).shared, '37');
}

async function oneProcess(page) {
  const parent = report.processes.find((process) => process !== child);
  for (const [{ pid }, calls] of [[child, '2'], [parent, '35']]) {
    await page.click('#tabs button', 'Processes');
    await page.click('tbody td', String(pid));
    assert.equal((await callsByName(page)).shared, calls);
  }
}

// A file merged from many processes keeps one tree for the threads of one name.
async function mergedThreads(page) {
  await page.open('merged.html');
  await page.click('#tabs button', 'Threads');
  await page.click('tbody td', 'prog');
  assert.match(await page.text('#only'), /^All threads: this page has no separate figures/);
  assert.equal((await callsByName(page)).shared, '333');
}

module.exports = async (page) => {
  await page.open('report.html');
  for (const step of [killedChild, oneThread, oneProcess, mergedThreads]) await step(page);
};
