// Uses the page of a run without a trace as a reader would.

const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { demoPage, open, press, text } = require('./support.js');

const counted = demoPage('counted', 'gfx942', (folder) => {
  const traces = fs.readdirSync(folder).filter((name) => name.endsWith('.att'));
  for (const name of traces) fs.rmSync(path.join(folder, name));
});

test('a page without a trace says so, and how to get one', async () => {
  const tab = await open(counted);
  assert.match(await text(tab, '#no-trace'), /no thread trace.*--att/);
  assert.match(await tab.title(), /^counted/);
  assert.ok(await tab.locator('#counters').isVisible());
  await press(tab, 'w', 'n');
});
