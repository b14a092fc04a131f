// Drives headless Chromium over its debugging pipe, with real mouse and keyboard events.
'use strict';
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { fileURLToPath, pathToFileURL } = require('node:url');

const FLAGS = [
  '--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-sync',
  '--disable-background-networking', '--disable-component-update', '--remote-debugging-pipe',
  ...(process.getuid() === 0 ? ['--no-sandbox'] : []), // it cannot start as root otherwise
];

const KEY_CODES = {
  Backspace: 8, Tab: 9, Enter: 13, Escape: 27,
  ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40,
};

class Browser {
  constructor() {
    this.folder = fs.mkdtempSync(path.join(os.tmpdir(), 'kprf-chromium-'));
    this.child = spawn(process.env.CHROMIUM ?? 'chromium',
      [...FLAGS, `--user-data-dir=${this.folder}`, 'about:blank'],
      { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] });
    this.ended = once(this.child, 'exit');
    this.replies = new Map();
    this.lastId = 0;
    this.problems = []; // anything on the console, and any request for another file
    let partial = '';
    this.child.stdio[4].setEncoding('utf8').on('data', (text) => {
      const messages = (partial + text).split('\0');
      partial = messages.pop();
      for (const message of messages) this.receive(JSON.parse(message));
    });
  }

  receive({ id, method, params, result, error }) {
    if (id) this.replies.get(id)({ result, error });
    if (method === 'Page.loadEventFired') this.loaded?.();
    if (method === 'Fetch.requestPaused') this.handOver(params);
    const complaint = /^(Runtime.exceptionThrown|Runtime.consoleAPICalled|Log.entryAdded)$/;
    const fetches = method === 'Network.requestWillBeSent' && params.type !== 'Document' &&
      !params.request.url.startsWith('data:');
    if (complaint.test(method) || fetches) this.problems.push(JSON.stringify(params));
  }

  // Ubuntu's Chromium is a snap with a /tmp of its own, so it gets each file through the pipe.
  handOver({ requestId, request }) {
    return this.send('Fetch.fulfillRequest', {
      requestId,
      responseCode: 200,
      responseHeaders: [{ name: 'Content-Type', value: 'text/html' }],
      body: fs.readFileSync(fileURLToPath(request.url), 'base64'),
    });
  }

  async send(method, params = {}) {
    const id = ++this.lastId;
    const reply = new Promise((resolve) => this.replies.set(id, resolve));
    const message = JSON.stringify({ id, method, params, sessionId: this.session });
    this.child.stdio[3].write(`${message}\0`);
    const died = this.ended.then(() => ({ error: { message: 'Chromium ended' } }));
    const { result, error } = await Promise.race([reply, died]);
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  async attach() {
    const { targetId } = await this.send('Target.createTarget', { url: 'about:blank' });
    const { sessionId } = await this.send('Target.attachToTarget', { targetId, flatten: true });
    this.session = sessionId;
    for (const domain of ['Page', 'Runtime', 'Log', 'Network']) await this.send(`${domain}.enable`);
    await this.send('Fetch.enable', { patterns: [{ urlPattern: 'file://*' }] });
    await this.send('Emulation.setFocusEmulationEnabled', { enabled: true });
  }

  async open(file, { width = 1440, height = 900, scale = 1, scheme = 'light', still = true } = {}) {
    await this.send('Emulation.setDeviceMetricsOverride',
      { width, height, deviceScaleFactor: scale, mobile: false });
    await this.send('Emulation.setEmulatedMedia', { features: [
      { name: 'prefers-color-scheme', value: scheme },
      { name: 'prefers-reduced-motion', value: still ? 'reduce' : 'no-preference' },
    ] });
    await this.visit(pathToFileURL(file).href);
  }

  // Loads the address afresh, as a new tab would.
  async visit(url) {
    for (const each of ['about:blank', url]) {
      const loaded = new Promise((resolve) => { this.loaded = resolve; });
      await this.send('Page.navigate', { url: each });
      await loaded;
    }
    await this.settle();
  }

  // Waits for a condition in the page, such as an address that is written a moment later.
  async until(condition, ...values) {
    for (let tries = 0; !(await this.inPage(condition, ...values)); tries++) {
      if (tries > 1000) throw new Error(`never true: ${condition} of ${values}`);
      await this.settle();
    }
    await this.settle();
  }

  // Runs a function in the page.
  async inPage(code, ...values) {
    const expression = `(${code})(...${JSON.stringify(values)})`;
    const { result, exceptionDetails } = await this.send('Runtime.evaluate',
      { expression, returnByValue: true, awaitPromise: true });
    if (exceptionDetails) throw new Error(`${expression}: ${result.description}`);
    return result.value;
  }

  settle() {
    return this.inPage(() => new Promise((done) =>
      requestAnimationFrame(() => requestAnimationFrame(done))));
  }

  texts(selector) {
    return this.inPage((s) => [...document.querySelectorAll(s)].map((e) => e.innerText), selector);
  }

  async text(selector) {
    return (await this.texts(selector)).join('\n');
  }

  async moveTo({ x, y }) {
    await this.send('Input.dispatchMouseEvent', { type: 'mouseMoved', x, y });
  }

  async clickAt({ x, y }, clicks = 1) {
    await this.moveTo({ x, y });
    for (let clickCount = 1; clickCount <= clicks; clickCount++) {
      for (const type of ['mousePressed', 'mouseReleased']) {
        await this.send('Input.dispatchMouseEvent', { type, x, y, button: 'left', clickCount });
      }
      await this.settle();
    }
  }

  async drag(from, to) {
    await this.moveTo(from);
    for (const [type, at] of [['mousePressed', from], ['mouseMoved', to], ['mouseReleased', to]]) {
      await this.send('Input.dispatchMouseEvent',
        { type, ...at, button: 'left', buttons: 1, clickCount: 1 });
    }
    await this.settle();
  }

  async wheel(at, deltaY) {
    await this.moveTo(at);
    await this.send('Input.dispatchMouseEvent', { type: 'mouseWheel', ...at, deltaX: 0, deltaY });
    await this.settle();
  }

  // The table's rows, each as an object by the columns' labels.
  async rows() {
    return this.inPage(() => {
      const labels = [...document.querySelectorAll('th')].map((cell) => cell.textContent);
      return [...document.querySelectorAll('tbody tr')].map((row) => Object.fromEntries(
        [...row.cells].map((cell, at) => [labels[at], cell.innerText.replace(/\s+/g, ' ')])));
    });
  }

  // Clicks the first element that matches and whose text starts so.
  async click(selector, start = '', clicks = 1) {
    await this.clickAt(await this.inPage((s, t) => {
      const target = [...document.querySelectorAll(s)].find((e) => e.innerText.startsWith(t));
      target.scrollIntoView({ block: 'nearest' });
      const box = target.getBoundingClientRect();
      return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
    }, selector, start), clicks);
  }

  async press(...keys) {
    for (const key of keys) {
      const text = key === 'Enter' ? '\r' : key.length === 1 ? key : undefined;
      const event = { key, windowsVirtualKeyCode: KEY_CODES[key] };
      await this.send('Input.dispatchKeyEvent', { type: 'keyDown', text, ...event });
      await this.send('Input.dispatchKeyEvent', { type: 'keyUp', ...event });
    }
    await this.settle();
  }

  // A point in the flame graph: a row from the top of what is visible, and a fraction across.
  spot(row, across) {
    return this.inPage((r, a) => {
      const box = document.querySelector('canvas').getBoundingClientRect();
      return { x: box.x + a * box.width, y: box.y + (r + 0.5) * ROW_HEIGHT };
    }, row, across);
  }

  async tooltipAt(row, across) {
    await this.moveTo(await this.spot(row, across));
    await this.settle();
    return this.text('#tooltip:not([hidden])');
  }

  // [red, green, blue] near the top of a frame, clear of its label.
  colourAt(row, across) {
    return this.inPage((r, a) => {
      const canvas = document.querySelector('canvas');
      const copy = new OffscreenCanvas(1, 1).getContext('2d'); // reading the canvas itself warns
      copy.drawImage(canvas, -Math.round(a * canvas.width), -(r * ROW_HEIGHT + 2));
      return [...copy.getImageData(0, 0, 1, 1).data.slice(0, 3)];
    }, row, across);
  }

  async screenshot(file) {
    const { data } = await this.send('Page.captureScreenshot');
    fs.writeFileSync(file, Buffer.from(data, 'base64'));
  }

  async close() {
    this.session = undefined;
    await this.send('Browser.close').catch(() => {});
    await this.ended;
    fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 10 });
  }
}

// Runs the steps, and fails the process if they throw or the page complains.
async function withBrowser(steps) {
  const browser = new Browser();
  try {
    await browser.attach();
    await steps(browser);
  } catch (error) {
    browser.problems.push(error.stack);
  }
  await browser.close();
  for (const problem of browser.problems) console.error(problem);
  process.exitCode = browser.problems.length ? 1 : 0;
}

// The first duration in a text such as "+1.25 ms", in nanoseconds.
function nanoseconds(text) {
  const [, sign, number, unit] = /(−?)([\d.]+) ([nµm]?)s/.exec(text);
  return (sign ? -1 : 1) * number * { n: 1, µ: 1e3, m: 1e6, '': 1e9 }[unit];
}

module.exports = { nanoseconds, withBrowser };
