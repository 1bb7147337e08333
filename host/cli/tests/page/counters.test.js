// Uses the page of a run with counters and no trace as a reader would.

const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const {
  HALF_A_LAPTOP, LAPTOP, cells, isWhollyShown, open, pageOf, press, removeFiles, settle, text, visitEverySection, wavetap, writeCsv,
} = require('./support.js');

// The simulator's MI300X.
const COMPUTE_UNITS = 304;
const CYCLES_A_MILLISECOND = 2.1e6;
const REQUEST_BYTES = 64;
const OPERATIONS_AN_FMA = 128;
const GIB = 2 ** 30;

/** The counters of a kernel that moves these bytes, does these operations, and keeps its vector ALUs busy for this share. */
function kernel(name, milliseconds, { read, written, operations, busy }) {
  const cycles = milliseconds * CYCLES_A_MILLISECOND;
  const counters = {
    GRBM_GUI_ACTIVE_max: cycles,
    SQ_ACTIVE_INST_VALU: busy * cycles * COMPUTE_UNITS,
    SQ_VALU_MFMA_BUSY_CYCLES: 0,
    TCC_EA0_RDREQ: read / REQUEST_BYTES,
    TCC_EA0_RDREQ_32B: 0,
    TCC_BUBBLE: 0,
    TCC_EA0_WRREQ: written / REQUEST_BYTES,
    TCC_EA0_WRREQ_64B: written / REQUEST_BYTES,
    TCC_HIT: (read + written) / REQUEST_BYTES / 3,
    TCC_MISS: (read + written) / REQUEST_BYTES,
    SQ_INSTS_VALU_FMA_F32: operations / OPERATIONS_AN_FMA,
    SQ_INSTS_VALU_ADD_F32: 0,
    SQ_INSTS_VALU_MUL_F32: 0,
  };
  return { name, milliseconds, counters };
}

/** The page of these dispatches, one after another, on the simulator's GPU. */
function countedPage(name, dispatches, ...options) {
  const rows = dispatches.flatMap(({ name: Kernel_Name, milliseconds, counters }, i) => (
    Object.entries(counters).map(([Counter_Name, Counter_Value]) => ({
      Dispatch_Id: i + 1, Agent_Id: 'Agent 0', Grid_Size: 2 ** 24, Kernel_Name, Workgroup_Size: 256, Counter_Name, Counter_Value,
      Start_Timestamp: 1e7 * (i + 1) + 1, End_Timestamp: 1e7 * (i + 1) + 1 + 1e6 * milliseconds,
    }))));
  return pageOf(name, (folder) => {
    wavetap('demo', '--gpu', 'gfx942', '-d', name);
    removeFiles(folder, '.att', '.out', '.jsonl', 'kernel_trace.csv');
    writeCsv(path.join(folder, 'simulated_counter_collection.csv'), rows);
  }, ...options);
}

const stream = kernel('stream', 1, { read: 3 * GIB, written: 0.75 * GIB, operations: 3.75 * GIB, busy: 0.1 });
const crunch = kernel('crunch<b>', 2, { read: GIB / 2, written: GIB / 2, operations: 100 * GIB, busy: 0.95 });
const counted = countedPage('counted', [stream, crunch], '--metric', 'TCC_MISS/TCC_HIT', '--metric', 'SQ_WAVES');
const partial = countedPage('partial', [stream, { ...stream, counters: { SQ_WAVES: 8 } }]);
const sparse = countedPage('sparse', [{ name: 'sparse', milliseconds: 1, counters: { SQ_WAVES: 8 } }]);
const impossible = countedPage('invalid', [{ ...stream, counters: { ...stream.counters, VALUBusy: 250 } }]);

const verdict = (tab) => text(tab, '.verdict h2');
const centre = async (locator) => {
  const { x, y, width, height } = await locator.boundingBox();
  return { x: x + width / 2, y: y + height / 2 };
};

test('a page without a trace says so, and how to get one', async () => {
  const tab = await open(counted);
  assert.match(await text(tab, '#no-trace'), /no thread trace.*--att/);
  assert.match(await tab.title(), /^counted/);
  await press(tab, 'w', 'n');
});

test('kernels are ranked with their limiters, and the costliest is on show', async () => {
  const tab = await open(counted);
  const rows = (await cells(tab, '#timing')).map((row) => row.slice(0, 3));
  assert.deepEqual(rows, [['crunch<b>', 'vector arithmetic', '66.7%'], ['stream', 'memory bandwidth', '33.3%']]);
  assert.equal(await verdict(tab), 'Limited by vector arithmetic');
  assert.ok(await isWhollyShown(tab, '.verdict p'));
});

test("a unit's bar is as long as its load", async () => {
  const tab = await open(counted);
  assert.match(await text(tab, '#units li'), /^vector95\.0%/);
  const [bar, track] = await Promise.all(['#units .meter i', '#units .meter'].map((part) => tab.locator(part).first().boundingBox()));
  assert.ok(Math.abs(bar.width / track.width - 0.95) < 0.01);
});

test('the path of the bytes has what was counted, and says what was not', async () => {
  const tab = await open(`${counted}#counters=2`);
  const [, toCaches, l2, toMemory, memory] = await tab.locator('#bytes li').allTextContents();
  assert.equal(toCaches, '↑ readnot known↓ writtennot known');
  assert.match(l2, /25\.0% hits/);
  assert.equal(toMemory, '↑ read3 GiB↓ written768 MiB');
  assert.match(memory, /4\.03 TB\/s/);
});

test("a kernel's point on the roofline is at its operations for each byte, and at its rate", async () => {
  const tab = await open(counted);
  const label = (words) => centre(tab.locator(`#roofline text:text-is("${words}")`));
  const [ofStream, ofCrunch] = await Promise.all(['.dot.memory', '.dot.vector'].map((dot) => centre(tab.locator(dot))));
  assert.ok(Math.abs(ofStream.x - (await label('1')).x) < 1.5);
  assert.ok(Math.abs(ofCrunch.x - (await label('100')).x) < 1.5);
  const [ten, hundred] = [await label('10 TOP/s'), await label('100 TOP/s')];
  const rate = 10 * 10 ** ((ofCrunch.y - ten.y) / (hundred.y - ten.y));
  assert.ok(Math.abs(rate / 53.7 - 1) < 0.05, String(rate));
});

test('a point, a row and the list choose a kernel, which a link and Back keep', async () => {
  const tab = await open(counted);
  await tab.click('.dot.memory');
  assert.equal(await verdict(tab), 'Limited by memory bandwidth');
  assert.equal(await verdict(await open(tab.url())), 'Limited by memory bandwidth');
  await tab.click('#timing .link >> nth=0');
  assert.equal(await verdict(tab), 'Limited by vector arithmetic');
  await tab.goBack();
  await settle(tab);
  assert.equal(await verdict(tab), 'Limited by memory bandwidth');
  await tab.selectOption('#counters select', { index: 0 });
  assert.match(await text(tab, '#counters h1'), /^crunch<b>/);
});

test("the user's metrics are shown, or else the line that records them", async () => {
  const [ratio, waves] = await cells(await open(counted), '#values');
  assert.deepEqual(ratio.slice(0, 2), ['TCC_MISS/TCC_HIT', '3']);
  assert.deepEqual(waves, ['SQ_WAVES', 'not counted', 'To get it: wavetap record --pmc SQ_WAVES -- PROGRAM']);
});

test('a value from only some dispatches says so', async () => {
  assert.match(await text(await open(partial), '#units li'), /\(from 1 of 2\)/);
  assert.doesNotMatch(await text(await open(counted), 'main'), /\(from /);
});

test('too few counters give no verdict and no charts, but their values and the line to record', async () => {
  const tab = await open(sparse);
  assert.equal(await verdict(tab), 'The limiter is unknown');
  assert.match(await text(tab, '#counters .notice'), /For a verdict: wavetap record --pmc verdict -- PROGRAM/);
  assert.equal(await tab.locator('#units, #roofline, #bytes').count(), 0);
  assert.deepEqual((await cells(tab, '#values'))[0], ['SQ_WAVES', '8']);
});

test('a value that cannot be true is called invalid, and is not shown', async () => {
  const tab = await open(impossible);
  assert.match(await text(tab, '#counters .notice'), /Invalid: VALUBusy, because/);
  await tab.click('#values summary >> nth=0');
  await settle(tab);
  assert.deepEqual((await cells(tab, '#values')).find(([name]) => name === 'VALUBusy'), ['VALUBusy', 'invalid']);
});

for (const viewport of [LAPTOP, HALF_A_LAPTOP]) {
  test(`at ${viewport.width} pixels every section of the counters can be reached`, async () => {
    assert.deepEqual(await visitEverySection(await open(counted, viewport)), ['Kernels', 'Counters', 'Roofline', 'Over time']);
  });
}
