// Every view of the page against the text report of the same profile.
/* global childrenOf, nameOf, rootFrame, widthOf */
'use strict';
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const { nanoseconds } = require('./browser');

const report = (...words) => execFileSync('kprf-report', words,
  { encoding: 'utf8', stdio: ['ignore', 'pipe', 'ignore'] });
const json = (...words) => JSON.parse(report(...words, '--format', 'json'));

// The rows of a view's text, by column. Its cells are at least two spaces apart.
function textRows(columns, ...words) {
  const lines = report(...words, '--limit', '0', '--columns', columns.join()).split('\n');
  const isRow = (line) => line.trim().split(/ {2,}/).length === columns.length;
  const top = lines.findIndex((line) => /^[ a-z#%-]+$/.test(line) && isRow(line));
  const end = lines.findIndex((line, at) => at > top && !isRow(line));
  assert.ok(end > top + 1, `no rows in ${lines.join('\n')}`);
  return lines.slice(top + 1, end).map((line) => line.trim().split(/ {2,}/));
}

// The two spell numbers a little differently, and round alike to within the last digit.
function isSameCell(shown, text) {
  const [a, b] = [shown, text].map((cell) =>
    cell.replace(/\bus\b/, 'µs').replace(/^[-–]$/, '').replace(/^[~<]/, '').replace('−', '-'));
  const [x, y] = [a, b].map((cell) => (/^[+-]?[\d.]+ [nµm]?s\b/.test(cell)
    ? nanoseconds(cell.replace('-', '−'))
    : /^[\d.]+%$/.test(cell) ? parseFloat(cell) : NaN));
  return a === b || Math.abs(x - y) <= (a.endsWith('%') ? 0.11 : 0.011 * Math.abs(y));
}

// `columns` has the text's key for each of the page's labels.
async function expectTable(page, sheet, columns, words, { inOrder = false, more = false } = {}) {
  await page.click('#tabs button', sheet);
  const rows = (await page.rows()).map((row) =>
    Object.keys(columns).map((label) => row[label] ?? ''));
  const expected = textRows(Object.values(columns), ...words);
  // A function whose time is known only in other threads has none in this one, either way.
  const isNone = (cell, text) => words.includes('--thread') && text === '-' && /^~?0 ns/.test(cell);
  const isSameRow = (a, b) => a.every((cell, at) => isNone(cell, b[at]) ||
    isSameCell(cell.replace(/ ?waiting$| \*$/, ''), b[at].replace(/ \((a )?wait.*| \[wait\]| [*+]$/, '')));
  if (!more) assert.equal(rows.length, expected.length, `${sheet}: ${JSON.stringify(rows)}`);
  expected.forEach((row, at) => {
    assert.ok((inOrder ? [rows[at]] : rows).some((shown) => isSameRow(shown, row)),
      `${sheet} lacks ${JSON.stringify(row)}; it has ${JSON.stringify(rows)}`);
  });
}

async function functions(page, input) {
  await expectTable(page, 'Functions',
    { Function: 'name', Self: 'self', 'With waits': 'total', Calls: 'calls' }, ['flat', '--inline', input],
    { more: true });
}

async function heading(page, input) {
  const text = report(input), figures = await page.text('#summary');
  const [, overhead, share] = /^Overhead: (.*?), (\S+)/m.exec(text);
  assert.ok(isSameCell(/Overhead.*\s+(.*)/.exec(figures)[1], overhead), figures);
  assert.ok((await page.text('#facts')).includes(`${share} of the`));
  assert.ok(isSameCell(/Elapsed\s+(.*)/.exec(figures)[1], /^(.*) elapsed/m.exec(text)[1]));
  assert.equal(/Calls/.test(figures), /elapsed.* calls?,/.test(text));
}

async function tables(page, input) {
  await functions(page, input);
  await expectTable(page, 'Waits', { Waited: 'total', Count: 'count', Call: 'call', Max: 'max' },
    ['waits', input]);
  await expectTable(page, 'Slow calls',
    { '#': 'number', Function: 'name', Total: 'total', At: 'since_start', Tid: 'tid' },
    ['slow', input], { inOrder: true });
  assert.deepEqual((await page.rows()).map((row) => row.Mostly.replace('–', '')),
    json('slow', input).slow_calls.map(({ cause }) => cause ?? ''));
  await expectTable(page, 'Threads',
    { Name: 'name', Tid: 'tid', Total: 'total', 'Total%': 'share', Calls: 'calls' },
    ['threads', input]);
  await expectTable(page, 'Modules', { Module: 'name', 'Self%': 'self_share', Self: 'self' },
    ['modules', '--inline', input]);
  await page.click('#tabs button', 'Processes');
  assert.deepEqual((await page.rows()).map((row) => `${row.Pid} ${row.Command}`),
    json('processes', input).processes.map(({ pid, command }) => `${pid} ${command}`));
  await heading(page, input);
  const notes = await page.texts('#notes li');
  for (const warning of json(input).warnings) assert.ok(notes.includes(warning), warning);
}

async function graphAndPanel(page) {
  const { contexts, functions: all } = json('tree', '--inline', 'hang', '--depth', '0', '--min-share', '0');
  const paths = new Map();
  for (const { id, parent, function: func } of contexts) {
    paths.set(id, `${paths.get(parent) ?? ''}/${all.find((each) => each.id === func).name}`);
  }
  await page.click('#metrics button', 'Time with waits');
  const widths = Object.fromEntries(await page.inPage(() => {
    const below = (frame, path) => childrenOf(frame).flatMap((child) => {
      const own = `${path}/${nameOf(child.func).replace(/ \[.*/, '')}`;
      return [[own, widthOf(child)], ...below(child, own)];
    });
    return below(rootFrame(), '');
  }));
  for (const { id, total_ns: total } of contexts) {
    assert.equal(widths[paths.get(id)] ?? 0, total ?? 0, paths.get(id));
  }
  await callers(page);
}

async function callers(page, ...words) {
  await page.click('#tabs button', 'Functions');
  await page.click('tbody td', 'transfer');
  const entries = await page.inPage(() => {
    for (const more of document.querySelectorAll('#panel .more')) more.click();
    return [...document.querySelectorAll('#panel button.entry')].map((entry) => entry.title);
  });
  for (const edge of json('callers', '--inline', 'transfer', 'hang', ...words).edges) {
    const mark = edge.calls_estimated ? '~' : '';
    const count = edge.calls === null ? 'calls were not' : `${mark}${edge.calls.toLocaleString('en-US')} call`;
    assert.ok(edge.relation === 'function' ||
      entries.some((each) => each.startsWith(`${edge.name}: ${count}`)), `${count} in ${entries}`);
  }
}

async function hang(page) {
  const text = report('hang'), { threads } = json('hang');
  await page.open('hang.html');
  assert.equal(await page.text('#tabs [aria-selected="true"]'), 'Slow calls');
  assert.equal((await page.texts('#notes li'))[0], /^Deadlock.*/m.exec(text)[0]);
  assert.match(await page.text('#notes'), /sleeper > descend \(x41\) > sleep/);
  await tables(page, 'hang');
  await graphAndPanel(page);

  await page.open('hang.html');
  await page.click('#tabs button', 'Open stacks');
  for (const row of await page.rows()) {
    const object = row['Waits for'] === '–' ? '' : `    waits for ${row['Waits for']}\n`;
    assert.ok(text.includes(`${row.Tid} ${row.Thread}: ${row.Stack}\n${object}`), row.Stack);
  }
  await page.click('tbody td', 'saver');
  assert.equal(await page.text('#metrics [aria-pressed="true"]'), 'Time with waits');
  assert.match(await page.text('#panel'), /^pthread_mutex_lock[^]*checking, held by.*spender/);
  const { tid } = threads.find(({ name }) => name === 'saver');
  await expectTable(page, 'Functions', { Function: 'name', Total: 'total', Calls: 'calls' },
    ['flat', '--inline', 'hang', '--thread', String(tid)], { more: true });
  await callers(page, '--thread', String(tid));

  await page.press('a', 'f', ...'libc.so');
  assert.ok((await page.rows()).length > 0, 'the filter matches modules');
  await page.open('named.html');
  await page.click('#tabs button', 'Functions');
  assert.deepEqual((await page.rows()).map((row) => row.Function.replace(' *', '')).sort(),
    json('hang', '--name', 'cr*,audit').functions.map(({ name }) => name).sort());
}

async function family(page) {
  await page.open('family.html');
  await tables(page, 'family');
  const [slow] = json('slow', 'family').slow_calls;
  await page.click('#tabs button', 'Slow calls');
  await page.click('tbody td');
  const [, own, inRun] = /Started at\s+(.*) in its process, (.*) in the run/
    .exec(await page.text('#panel'));
  assert.ok(Math.abs(nanoseconds(own) / slow.since_start_ns - 1) < 0.011, own);
  assert.ok(nanoseconds(inRun) > nanoseconds(own));
  assert.equal((await page.rows())[0].Label, slow.label);
  await page.press('0', '/', ...'<b>4', 'Enter');
  assert.equal(await page.text('#matches'), '1 call');
  assert.match(await page.text('#panel'), /Label\s+GET <\/script><b>42/);
  const labels = await page.inPage('() => profile.tracks.map(({ label }) => label)');
  assert.equal(new Set(labels).size, labels.length, labels.join());
}

async function pipeline(page) {
  const { commands } = json('processes', 'pipeline');
  await page.open('pipeline.html');
  await heading(page, 'pipeline');
  await page.click('#tabs button', 'Commands');
  const rows = await page.rows();
  assert.deepEqual(rows.map((row) => row.Command), commands.map(({ name }) => name));
  rows.forEach((row, at) => assert.ok(isSameCell(row.CPU, `${commands[at].cpu_ns} ns`), row.CPU));
  await page.click('#tabs button', 'Processes');
  await page.click('tbody td', 'sort');
  assert.match(await page.text('#only'), /^Only process \d+.*, sort/);
  assert.match(await page.tooltipAt(1, 0.5), /^sort/);
}

async function comparison(page) {
  const columns =
    { Function: 'name', 'Old self': 'old_self', 'New calls': 'new_calls', 'Old calls': 'old_calls' };
  await page.open('part.html');
  await expectTable(page, 'Functions', columns, ['diff', '0', '1', '--name', 'a*,n*'],
    { inOrder: true });
  await page.open('diff.html');
  await expectTable(page, 'Functions', columns, ['diff', '0', '1'], { inOrder: true });
  const rows = await page.rows(), expected = json('diff', '0', '1').functions;
  assert.equal(await page.text('#panel h2'), rows[0].Function);
  expected.forEach(({ status, self_change: change }, at) => {
    const word = /added|removed|noise/;
    assert.equal(word.exec(rows[at]['Self change'])?.[0], change === null ? undefined : word.exec(status)?.[0]);
  });
  assert.ok(expected.some(({ status }) => status === 'added'));
  assert.ok(expected.some(({ new_calls: calls }) => calls === null));
}

async function memory(page) {
  const { growth } = json('alloc', 'memory');
  await page.open('memory.html');
  await expectTable(page, 'Allocations', { Function: 'name', Bytes: 'bytes', Blocks: 'blocks', 'At-peak': 'at-peak' }, ['alloc', 'memory'],
    { inOrder: true });
  await page.press('b');
  assert.ok(report('alloc', 'memory').includes(await page.text('#memory p')));
  assert.deepEqual((await page.texts('figcaption')).map((text) => text.split(' ')[0]),
    growth.map(({ kind }) => kind));
  const [first] = (await page.texts('figure:first-of-type .holder .code')).slice(-1);
  assert.equal(first, growth[0].holders[0]);
  await page.press('ArrowLeft', 'ArrowRight');
  const [, number, unit] = /: ~?([\d.]+) (\w+) at.*the peak/.exec(await page.text('#status'));
  const peak = Math.max(...growth[0].points.map((point) => point.live_bytes));
  assert.ok(Math.abs((number * 1024 ** ['B', 'KiB', 'MiB'].indexOf(unit)) / peak - 1) < 0.006);
  await page.click('.holder', first);
  assert.equal(await page.text('#panel h2'), first);
}

async function source(page) {
  const { lines } = json('source', 'transfer', 'hang');
  const isSameTime = (shown, ns) => isSameCell(shown.split(' ').slice(0, 2).join(' '), ns ? `${ns} ns` : '');
  assert.ok(!fs.readFileSync('hang.html', 'utf8').includes('audit();'), 'no text unless asked for');
  await page.open('hang.html', { hash: '#sheet=Source&selected=transfer' });
  assert.match(await page.text('.caption'), /^transfer.*--source/);
  await page.open('source.html', { hash: '#sheet=Source&selected=transfer' });
  const rows = await page.rows();
  assert.equal(rows.length, lines.length);
  lines.forEach((line, at) => {
    const row = rows[at], seen = JSON.stringify([row, line]);
    assert.equal(row.Text.trim(), line.source?.trim() ?? row.Text.trim());
    assert.ok(isSameTime(row.Total, line.total_ns) && isSameTime(row.Self, line.self_ns), seen);
    assert.equal(Number(row.Calls.replace(/\D/g, '')), line.calls ?? 0, seen);
  });
}

module.exports = async (page) => {
  for (const step of [hang, source, family, pipeline, comparison, memory]) await step(page);
};
