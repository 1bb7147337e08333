// Makes captures with the simulator, and opens their pages in Chromium. .ci/checks/html runs the tests beside this file.

const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { after, afterEach, before } = require('node:test');
const { pathToFileURL } = require('node:url');
const { chromium } = require('playwright-core');

const LAPTOP = { width: 1280, height: 720 };
const HALF_A_LAPTOP = { width: 640, height: 720 };

const work = fs.mkdtempSync(path.join(os.tmpdir(), 'wavetap-page-'));
const wavetap = (...words) => execFileSync(process.env.WAVETAP, words, { cwd: work, encoding: 'utf8', stdio: 'pipe' });

let browser;
let troubles = [];

before(async () => {
  const args = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'];
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args });
});

afterEach(async () => {
  for (const context of browser.contexts()) {
    for (const tab of context.pages()) troubles.push(...(await tab.innerText('body')).match(/.*(NaN|∞|undefined|\[object).*/g) ?? []);
    await context.close();
  }
  const met = troubles;
  troubles = [];
  assert.deepEqual(met, [], 'the page throws nothing, shows no broken value and asks for no other file');
});

after(async () => {
  await browser.close();
  fs.rmSync(work, { recursive: true });
});

/** The address of the page of the capture `name`, whose folder `fill` makes. `options` go to `report`. */
function pageOf(name, fill, ...options) {
  fill(path.join(work, name));
  wavetap('report', name, '--html', `${name}.html`, ...options);
  return pathToFileURL(path.join(work, `${name}.html`)).href;
}

/** The address of the page of `wavetap demo`, after `edit` has changed the capture's folder. */
function demoPage(name, gpu, edit = () => {}) {
  return pageOf(name, (folder) => {
    wavetap('demo', '--gpu', gpu, '-d', name);
    edit(folder);
  });
}

/** Writes `rows`, which are objects with the same keys, as a CSV file. */
function writeCsv(file, rows) {
  const lines = [Object.keys(rows[0]), ...rows.map(Object.values)].map((cells) => cells.map((cell) => `"${cell}"`).join());
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, `${lines.join('\n')}\n`);
}

/** Removes the files of `folder` whose names have one of these endings. */
function removeFiles(folder, ...endings) {
  for (const name of fs.readdirSync(folder)) {
    if (endings.some((ending) => name.endsWith(ending))) fs.rmSync(path.join(folder, name));
  }
}

/** Waits until the page has drawn itself and written its address. */
const settle = (tab) => tab.evaluate(() => new Promise((done) => setTimeout(() => requestAnimationFrame(done), AMEND_MILLISECONDS)));

/** A new tab with a history of its own. */
async function open(address, viewport = LAPTOP) {
  const context = await browser.newContext({ viewport, colorScheme: 'light', offline: true });
  const tab = await context.newPage();
  tab.on('pageerror', (error) => troubles.push(error.stack));
  tab.on('request', (request) => request.isNavigationRequest() || troubles.push(request.url()));
  await tab.goto(address);
  await settle(tab);
  return tab;
}

async function press(tab, ...keys) {
  for (const key of keys) await tab.keyboard.press(key);
  await settle(tab);
}

const text = (tab, selector) => tab.locator(selector).first().textContent();

const reportOf = async (tab) => JSON.parse(await text(tab, '#data')).report;

/** Whether all of an element shows: in the window, below the bar at the top, and covered or clipped by nothing. */
function isWhollyShown(tab, selector) {
  return tab.locator(selector).first().evaluate((element) => {
    const { left, top, right, bottom } = element.getBoundingClientRect();
    const corners = [[left + 2, top + 2], [right - 2, bottom - 2]];
    const isClipped = element.scrollWidth > element.clientWidth + 1 && element.clientWidth > 0;
    return !isClipped && corners.every(([x, y]) => element.contains(document.elementFromPoint(x, y)));
  });
}

/** The text of each cell of each row of a table. */
const cells = (tab, selector) => tab.locator(`${selector} tbody tr`).evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

/** Follows each link of the bar at the top, and checks that its section comes into view and that nothing is too wide. */
async function visitEverySection(tab) {
  const titles = await tab.locator('nav a').allTextContents();
  for (const title of titles) {
    const link = `nav a:text-is("${title}")`;
    assert.ok(await isWhollyShown(tab, link), title);
    const section = new URLSearchParams((await tab.getAttribute(link, 'href')).slice(1)).get('section');
    await tab.click(link);
    assert.ok(await isWhollyShown(tab, `#${section} h2`), title);
  }
  assert.ok(await tab.evaluate(() => document.documentElement.scrollWidth <= document.documentElement.clientWidth));
  return titles;
}

module.exports = {
  HALF_A_LAPTOP, LAPTOP, cells, demoPage, isWhollyShown, open, pageOf, press, removeFiles, reportOf, settle, text, visitEverySection, wavetap, writeCsv,
};
