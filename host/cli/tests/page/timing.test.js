// Uses the page of a run that was only timed as a reader would.

const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const { HALF_A_LAPTOP, cells, open, pageOf, text, visitEverySection, writeCsv } = require('./support.js');

/** The page of a kernel trace with `steps` steps of 100 µs. Each has `scale` on two grids, for 40 and 10 µs, and then `sum`. */
function timedPage(name, steps) {
  const step = [['scale', 4096, 0, 40], ['scale', 1024, 40, 10], ['sum', 256, 70, 30]];
  const launches = Array.from({ length: steps }, (_, i) => step.map(([kernel, grid, start, length]) => [kernel, grid, 100 * i + start, length]));
  const rows = launches.flat().map(([Kernel_Name, Grid_Size_X, start, length], i) => ({
    Kind: 'KERNEL_DISPATCH', Agent_Id: 'Agent 1', Queue_Id: 1, Dispatch_Id: i + 1, Kernel_Name,
    Start_Timestamp: 1000 * start + 7, End_Timestamp: 1000 * (start + length) + 7, Grid_Size_X, Grid_Size_Y: 1, Grid_Size_Z: 1,
  }));
  const range = { Domain: 'MARKER_CORE_API', Function: 'step <i>', Process_Id: 1, Thread_Id: 1, Correlation_Id: 1, Start_Timestamp: 7, End_Timestamp: 5007 };
  return pageOf(name, (folder) => {
    writeCsv(path.join(folder, '1_kernel_trace.csv'), rows);
    writeCsv(path.join(folder, '1_marker_api_trace.csv'), [range]);
  });
}

const few = timedPage('few', 4);
const many = timedPage('many', 1000);

/** The place in the window of a time, as a share of the view, on a row of the chart. */
async function placeOn(tab, row, share) {
  const strip = tab.locator('#launches .strip').nth(row);
  await strip.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await strip.boundingBox();
  return [x + share * width, y + height / 2];
}

test('a page of times alone says that it has no verdict, and how to get one', async () => {
  const tab = await open(few);
  assert.match(await text(tab, '#no-trace'), /no thread trace.*no counters either.*--pmc verdict/);
  assert.equal(await tab.locator('.verdict').count(), 0);
});

test('kernels are ranked by time, and one kernel on two grids has two rows in the table and the chart', async () => {
  const tab = await open(few);
  assert.deepEqual(await cells(tab, '#timing'), [
    ['scalegrid 4096', '50.0%', '160 µs', '4', '40 µs', '±0%'],
    ['sum', '37.5%', '120 µs', '4', '30 µs', '±0%'],
    ['scalegrid 1024', '12.5%', '40 µs', '4', '10 µs', '±0%'],
  ]);
  assert.deepEqual(await tab.locator('#launches .kernel').allTextContents(), ['scalegrid 4096', 'sum', 'scalegrid 1024']);
  assert.deepEqual(await cells(tab, '#ranges'), [['step <i>', '5 µs', '1']]);
});

test('a launch is drawn at its time, before and after a zoom', async () => {
  const tab = await open(few);
  await tab.mouse.move(...await placeOn(tab, 1, 185 / 400));
  assert.equal(await text(tab, '.tip'), 'sumdispatch 6, queue 130 µs, from 170 µs');
  await tab.mouse.move(...await placeOn(tab, 1, 130 / 400));
  assert.ok(await tab.locator('.tip').isHidden());

  await tab.mouse.move(...await placeOn(tab, 1, 0.5));
  await tab.mouse.down();
  await tab.mouse.move(...await placeOn(tab, 1, 0.75), { steps: 3 });
  await tab.mouse.up();
  await tab.mouse.move(...await placeOn(tab, 1, 0.85));
  assert.match(await text(tab, '.tip'), /dispatch 9/);
  await tab.click('#launches >> text=Fit');
  assert.equal(await text(tab, '#launches .axis span'), '0 µs');
});

test('launches that are too many to draw are shown as a density', async () => {
  const tab = await open(many, HALF_A_LAPTOP);
  assert.equal(await tab.locator('#launches .density').count(), 3);
  assert.match(await text(tab, '#launches'), /too many launches/);
  assert.deepEqual(await visitEverySection(tab), ['Kernels', 'Over time', 'Ranges']);
});
