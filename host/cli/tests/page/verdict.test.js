// Reads the top of a traced kernel's page: the verdict, the grid, the work, and what the trace cannot show.

const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { HALF_A_LAPTOP, LAPTOP, cells, demoPage, isWhollyShown, open, removeFiles, reportOf, settle, text } = require('./support.js');

const TRACE = 'simulated_1_shader_engine_0_1.att';
const COUNTERS = 'simulated_counter_collection.csv';
/** The bytes of the header of a gfx9 trace. */
const HEADER_BYTES = 8;

/** The page of the demo, with the counters whose names match `names` multiplied by `factor`. */
function scaledPage(name, names, factor) {
  return demoPage(name, 'gfx942', (folder) => {
    const file = path.join(folder, COUNTERS);
    const csv = fs.readFileSync(file, 'utf8');
    fs.writeFileSync(file, csv.replace(new RegExp(`("(?:${names})",)([\\d.]+)`, 'g'), (_, cell, value) => cell + factor * value));
  });
}

const both = demoPage('both', 'gfx942');
const traced = demoPage('traced', 'gfx942', (folder) => removeFiles(folder, COUNTERS));
const busyMemory = scaledPage('busy-memory', 'TCC_EA0_RDREQ|FETCH_SIZE', 4);
const busyAlus = scaledPage('busy-alus', 'SQ_ACTIVE_INST_VALU|SQ_THREAD_CYCLES_VALU|VALUBusy', 22);
const cut = demoPage('cut', 'gfx942', (folder) => {
  const file = path.join(folder, TRACE);
  fs.truncateSync(file, Math.floor(fs.statSync(file).size / 2));
});
const empty = demoPage('empty', 'gfx942', (folder) => {
  removeFiles(folder, COUNTERS);
  fs.truncateSync(path.join(folder, TRACE), HEADER_BYTES);
});
const withoutCode = demoPage('without-code', 'gfx942', (folder) => removeFiles(folder, COUNTERS, '.out'));

/** The page at `address`, after `change` has edited its data. It stands in for grids that the simulator does not make. */
function edited(address, name, change) {
  const [, before, json, after] = fs.readFileSync(new URL(address), 'utf8').match(/^(.*?application\/json">)([^<]*)(.*)$/s);
  const data = JSON.parse(json);
  change(data.report.dispatches[0], data.details[0]);
  const copy = new URL(`${name}.html`, address);
  fs.writeFileSync(copy, before + JSON.stringify(data).replaceAll('<', '\\u003c') + after);
  return copy.href;
}

for (const viewport of [LAPTOP, HALF_A_LAPTOP]) {
  test(`at ${viewport.width} pixels the verdict is first, and on the first screen with the first finding`, async () => {
    const tab = await open(traced, viewport);
    const [{ verdict }] = (await reportOf(tab)).dispatches;
    assert.equal(await text(tab, 'main h2'), 'Limited by memory latency');
    assert.equal(await text(tab, '.verdict p'), `${verdict.evidence} ${verdict.outlook}`);
    for (const part of ['.verdict p', '#findings li']) assert.ok(await isWhollyShown(tab, part), part);
  });
}

test('the grid has a row for every compute unit, and marks the traced one', async () => {
  const tab = await open(traced);
  const [{ grid }] = (await reportOf(tab)).dispatches;
  assert.ok(grid.compute_units_used > 1);
  assert.equal(await tab.locator('#grid .units i').count(), grid.compute_units_used);
  assert.equal(await tab.locator('#grid .units i.traced').count(), 1);
  assert.equal(await tab.locator('#grid .unused').count(), 0);
  await tab.locator('#grid .units i').nth(3).hover();
  assert.match(await text(tab, '.tip'), /^Engine 0, CU 3about 16 waves/);
});

test('compute units that end early or run nothing are seen to', async () => {
  const tab = await open(edited(traced, 'uneven', ({ grid, cycles }, { compute_units }) => {
    grid.compute_units_available = grid.compute_units_used + 30;
    compute_units[1].end = cycles / 4;
  }));
  assert.equal(await text(tab, '#grid .unused'), '30 CUs ran no wave');
  const extent = await tab.locator('#grid .units i').nth(1).evaluate((row) => getComputedStyle(row, '::before').clipPath);
  assert.match(extent, /^inset\(0px 75%/);
});

test('the work says what was traced, what is estimated, and on which assumptions', async () => {
  const tab = await open(traced);
  // Each of 16 waves makes 8 trips, with two loads of 4 bytes for each of 64 lanes.
  const [name, ofTraced, ofAll] = (await cells(tab, '#work'))[0];
  assert.deepEqual([name, ofTraced], ['read', '65.5 kB']);
  assert.match(ofAll, /MB$/);
  assert.match(await text(tab, '#work'), /if all lanes are on and all .* do as the traced, on MI300X/);
});

test('delays and iterations have percentiles, phases their mix, and branches their targets', async () => {
  const tab = await open(traced);
  const [{ hotspots: [{ delay }], loops: [loop] }] = (await reportOf(tab)).dispatches;
  const said = ({ median, p90, first_trip }) => [median, p90, first_trip].map((cycles) => Math.round(cycles).toLocaleString('en-US'));
  assert.deepEqual((await cells(tab, '#hotspots'))[0].slice(5, 8), said(delay));
  assert.deepEqual((await cells(tab, '#loops'))[0].slice(5, 8), said(loop.iteration_distribution));
  assert.ok((await text(tab, '.inspector')).includes(`median ${said(delay)[0]}`));
  const phases = await cells(tab, '#phases');
  assert.deepEqual(phases.map((row) => row.at(-1).includes('1 matrix')), [true, false]);
  await tab.locator('#branches td:nth-child(2) .link').first().click();
  assert.equal(await text(tab, '#listing [aria-selected=true] span'), String(loop.header));
});

test('a trace and counters that agree give one verdict with the evidence of both', async () => {
  const tab = await open(both);
  assert.equal(await text(tab, '#verdict h2'), 'Limited by memory latency');
  assert.match(await text(tab, '#verdict .verdict'), /Trace: .*Counters: /);
  await tab.click('#verdict >> text=Show the counters');
  await settle(tab);
  assert.ok(await isWhollyShown(tab, '#counters h1'));
});

test('counters that overrule a trace lead the verdict, and the disagreement is said', async () => {
  const tab = await open(busyAlus);
  assert.deepEqual(await tab.locator('.verdict h2').allTextContents(), Array(2).fill('Limited by vector arithmetic'));
  assert.match(await text(tab, '#verdict .verdict'), /alone points to memory latency/);
  assert.match(await text(tab, '#findings header'), /by the trace alone/);
});

test("the memory's load is that of the counters where they tell it, and says so", async () => {
  assert.match(await text(await open(busyMemory), '#work .gauges li'), /^memory bandwidth.*TB\/s counted, of /);
  assert.doesNotMatch(await text(await open(traced), '#work'), /counted/);
});

test('a cut trace gives lower bounds, no idle time, and the way out', async () => {
  const tab = await open(cut);
  assert.match(await text(tab, '.health'), /^at least [\d,]+ cycles/);
  assert.match(await text(tab, '.caveats'), /--att-buffer-size/);
  assert.match(await text(tab, '#grid'), /at least.*not known/);
  assert.doesNotMatch(await text(tab, '#grid'), /No wave/);
});

test('a trace without waves has no verdict, and gives the way out', async () => {
  const tab = await open(empty);
  assert.equal(await text(tab, '.verdict h2'), 'No verdict');
  assert.match(await text(tab, '.caveats'), /No wave.*--att-target-cu/);
  assert.equal(await tab.locator('#time, #timeline, #listing, #work').count(), 0);
});

test('a trace without code keeps its grid and its waves, and gives the way out', async () => {
  const tab = await open(withoutCode);
  assert.match(await text(tab, '.caveats'), /Without code.*--code-object/);
  assert.equal(await tab.locator('#grid, #timeline').count(), 2);
  assert.equal(await tab.locator('#listing').count(), 0);
});
