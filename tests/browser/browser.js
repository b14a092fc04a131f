// One tab of headless Chromium or Firefox, driven by real mouse and keyboard events.
/* global ROW_HEIGHT */
'use strict';
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const puppeteer = require('puppeteer-core');

const LAUNCHES = {
  chromium: {
    browser: 'chrome',
    commands: ['chromium'],
    pipe: true,
    // It cannot start as root with its sandbox.
    args: ['--disable-gpu', '--disable-quic', '--disable-component-update',
      '--force-prefers-reduced-motion', ...(process.getuid() === 0 ? ['--no-sandbox'] : [])],
  },
  firefox: {
    browser: 'firefox',
    commands: ['firefox-esr', 'firefox'],
    extraPrefsFirefox: {
      'ui.prefersReducedMotion': 1, 'general.smoothScroll': false, 'dom.ipc.processCount': 1,
      'dom.ipc.processPrelaunch.enabled': false, 'network.dns.disabled': true,
    },
  },
};

class Tab {
  // Ubuntu's browsers are snaps with a /tmp of their own, so pages are opened from the build.
  constructor(browser, tab, folder) {
    Object.assign(this, { browser, tab, folder });
    this.problems = []; // anything on the console, and any request for another file
    tab.on('console', (message) => this.problems.push(message.text()));
    tab.on('pageerror', (error) => this.problems.push(error.stack ?? String(error)));
    tab.on('request', (request) => {
      if (!request.isNavigationRequest() && !request.url().startsWith('data:')) {
        this.problems.push(`fetched ${request.url()}`);
      }
    });
  }

  static async launch(name) {
    const { commands, ...options } = LAUNCHES[name];
    const executablePath = execFileSync('sh', ['-c', commands.map((each) => `command -v ${each}`)
      .join(' || ')], { encoding: 'utf8' }).trim();
    const folder = fs.mkdtempSync(path.join(process.env.PREFIX, 'browser-'));
    const browser = await puppeteer.launch(
      { ...options, executablePath, userDataDir: folder, timeout: 120000 });
    const tab = await browser.newPage();
    tab.setDefaultTimeout(120000);
    return new Tab(browser, tab, folder);
  }

  // Only Chromium can be given a colour scheme.
  async open(file, { width = 1440, height = 900, scale = 1, scheme, hash = '' } = {}) {
    const copy = path.join(this.folder, path.basename(file));
    fs.copyFileSync(file, copy);
    await this.tab.setViewport({ width, height, deviceScaleFactor: scale });
    if (scheme !== this.scheme) {
      await this.tab.emulateMediaFeatures([{ name: 'prefers-color-scheme', value: scheme ?? '' }]);
      this.scheme = scheme;
    }
    await this.visit(pathToFileURL(copy).href + hash);
  }

  // Loads the address afresh, as a new tab would.
  async visit(url) {
    for (const each of ['about:blank', url]) await this.tab.goto(each);
    await this.settle();
  }

  async reload() {
    await this.tab.reload();
    await this.settle();
  }

  // Waits for a condition in the page, such as an address that is written a moment later.
  async until(condition, ...values) {
    for (let tries = 0; !(await this.inPage(condition, ...values)); tries++) {
      if (tries > 500) throw new Error(`never true: ${condition} of ${values}`);
      await this.settle();
    }
    await this.settle();
  }

  // Runs a function in the page. Its result comes back as through JSON.
  async inPage(code, ...values) {
    const call = `(${code})(...${JSON.stringify(values)})`;
    return JSON.parse(
      await this.tab.evaluate(`(async () => JSON.stringify((await ${call}) ?? null))()`));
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

  moveTo({ x, y }) {
    return this.tab.mouse.move(x, y);
  }

  async clickAt({ x, y }, count = 1) {
    await this.tab.mouse.click(x, y, { count });
    await this.settle();
  }

  async drag(from, to) {
    await this.moveTo(from);
    await this.tab.mouse.down();
    await this.moveTo(to);
    await this.tab.mouse.up();
    await this.settle();
  }

  async wheel(at, deltaY, modifier) {
    await this.moveTo(at);
    if (modifier) await this.tab.keyboard.down(modifier);
    await this.tab.mouse.wheel({ deltaY });
    if (modifier) await this.tab.keyboard.up(modifier);
    await this.settle();
  }

  // The table's rows, each as an object by the columns' labels.
  rows() {
    return this.inPage(() => {
      const labels = [...document.querySelectorAll('#table th')].map((cell) => cell.textContent);
      return [...document.querySelectorAll('#table tbody tr')].map((row) => Object.fromEntries(
        [...row.cells].map((cell, at) => [labels[at], cell.innerText.replace(/\s+/g, ' ')])));
    });
  }

  // Clicks the first element that matches and whose text starts so.
  async click(selector, start = '', count = 1) {
    await this.clickAt(await this.inPage((s, t) => {
      const target = [...document.querySelectorAll(s)].find((e) => e.innerText.startsWith(t));
      if (!target) throw new Error(`no ${s} starts with "${t}"`);
      target.scrollIntoView({ block: 'nearest', inline: 'nearest' });
      const box = target.getBoundingClientRect();
      return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
    }, selector, start), count);
  }

  async press(...keys) {
    for (const key of keys) await this.tab.keyboard.press(key);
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

  screenshot(file) {
    return this.tab.screenshot({ path: file });
  }

  async close() {
    await this.browser.close();
    fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 10 });
  }
}

// The first duration in a text such as "+1.25 ms", in nanoseconds.
function nanoseconds(text) {
  const [, sign, number, unit] = /(−?)([\d.]+) ([nµm]?)s/.exec(text);
  return (sign ? -1 : 1) * number * { n: 1, µ: 1e3, m: 1e6, '': 1e9 }[unit];
}

module.exports = { Tab, nanoseconds };
