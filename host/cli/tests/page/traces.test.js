// Uses the page of a traced kernel as a reader would.

const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { HALF_A_LAPTOP, LAPTOP, demoPage, isWhollyShown, open, press, removeFiles, reportOf, settle, text, visitEverySection } = require('./support.js');

const DISTURBED = {
  version: 1, dispatch_id: 1, gpu_id: 1, gfx: 'gfx942', kernel_name: 'wavetap_sample_gemm', kernel_id: 1, kernel_address: 0,
  grid: [64, 1, 1], workgroup: [64, 1, 1], vgprs: 16, agprs: 8, sgprs: 16, lds_bytes: 512, scratch_bytes: 0, queue_id: 1,
  launch_number: 1, traced: true, counted: true, disturbed: ['other_stream'],
};
const CHOSEN_ROW = '#listing [aria-selected=true]';

const cdna = demoPage('cdna', 'gfx942', (folder) => {
  fs.writeFileSync(path.join(folder, 'simulated_dispatches.jsonl'), `${JSON.stringify(DISTURBED)}\n`);
});
const rdna = demoPage('rdna', 'gfx1201');
const twice = demoPage('twice', 'gfx942', (folder) => {
  const trace = (dispatch) => path.join(folder, `simulated_1_shader_engine_0_${dispatch}.att`);
  removeFiles(folder, '.jsonl', 'kernel_trace.csv');
  fs.copyFileSync(trace(1), trace(2));
});

const chosenAddress = (tab) => text(tab, `${CHOSEN_ROW} span`);
const runAddress = async (tab) => (await text(tab, '#timeline .status')).split(' ')[0];
const runCycle = async (tab) => Number((await text(tab, '.status .figures')).match(/at cycle ([\d,]+)/)[1].replaceAll(',', ''));
const zoom = async (tab) => (await text(tab, '.range')).replaceAll(',', '').split(' to ').map(Number);
const picture = (tab) => tab.locator('.lanes canvas').evaluate((canvas) => canvas.toDataURL());
const shown = (tab) => Promise.all([text(tab, 'h1'), chosenAddress(tab), zoom(tab), text(tab, '.status')]);

async function followFinding(tab) {
  await tab.locator('.findings .link').first().click();
  await settle(tab);
}

for (const [family, address] of Object.entries({ cdna, rdna })) {
  test(`a ${family} page shows its report`, async () => {
    const tab = await open(address);
    const [dispatch] = (await reportOf(tab)).dispatches;
    assert.ok(await tab.locator('#simulated').isVisible());
    assert.ok((await text(tab, 'h1')).includes(dispatch.kernel));
    for (const id of ['time', 'loops', 'occupancy', 'counters']) assert.ok(await tab.locator(`#${id}`).isVisible(), id);
    assert.equal(await tab.locator('#findings li').count(), dispatch.findings.length);
    assert.equal(await chosenAddress(tab), String(dispatch.hotspots[0].address));
    assert.equal(await tab.locator('#no-trace').count(), 0);
  });

  test(`a ${family} timeline has each run that the listing counts, and steps as long as its waves`, async () => {
    const tab = await open(address);
    const { counted, drawn, lastsAsLong } = await tab.evaluate(() => {
      const trace = new Trace(JSON.parse(document.getElementById('data').textContent).details[0]);
      return {
        counted: trace.rows.map((row) => row.runs),
        drawn: trace.rows.map((_, row) => trace.runsOf(row).length),
        lastsAsLong: trace.waves.every(({ steps, end }) => Math.abs(steps.start.at(-1) - end) < trace.cycles / 10),
      };
    });
    assert.deepEqual(drawn, counted);
    assert.ok(lastsAsLong);
  });

  test(`a ${family} timeline and listing follow each other`, async () => {
    const tab = await open(address);
    await tab.click('nav >> text=Listing');
    await press(tab, 'ArrowUp', 'Enter');
    const before = await chosenAddress(tab);
    assert.equal(await runAddress(tab), before);
    await tab.click('nav >> text=Waves');
    await press(tab, 'ArrowLeft');
    assert.notEqual(await chosenAddress(tab), before);
    assert.equal(await runAddress(tab), await chosenAddress(tab));
    await tab.locator('#loops .link').first().click();
    assert.equal(await runAddress(tab), String((await reportOf(tab)).dispatches[0].loops[0].back_edge));
  });
}

test('what was disturbed is marked with the reason, and nothing else is', async () => {
  const marks = await (await open(cdna)).locator('.disturbed').allTextContents();
  assert.ok(marks.length >= 2 && marks.every((mark) => mark.includes('another stream')), String(marks));
  assert.equal(await (await open(rdna)).locator('.disturbed').count(), 0);
});

test('the timeline zooms, fits and takes the other theme', async () => {
  const tab = await open(cdna);
  await press(tab, '0');
  const [[, cycles], fitted] = [await zoom(tab), await picture(tab)];
  await press(tab, 'w');
  const [from, to] = await zoom(tab);
  assert.ok(Math.abs(to - from - cycles / 2) <= 1);
  assert.notEqual(await picture(tab), fitted);
  await press(tab, '0');
  assert.equal(await picture(tab), fitted);
  await tab.click('#theme');
  await settle(tab);
  assert.notEqual(await picture(tab), fitted);
});

test('the policy refuses to make markup of a string', async () => {
  const tab = await open(cdna);
  await assert.rejects(tab.evaluate(() => (document.createElement('div').innerHTML = '<b>')), /TrustedHTML/);
});

test('a link and a reload show the same dispatch, row, zoom and run', async () => {
  const tab = await open(twice);
  const atFirst = await shown(tab);
  await tab.selectOption('nav select', { index: 1 });
  await followFinding(tab);
  await press(tab, 'ArrowUp', 'Enter', 'n', 'w', 'w');
  const wanted = await shown(tab);
  wanted.forEach((part, i) => assert.notDeepEqual(part, atFirst[i]));

  const linked = await open(tab.url());
  assert.deepEqual(await shown(linked), wanted);
  assert.ok(await isWhollyShown(linked, CHOSEN_ROW));
  await tab.reload();
  await settle(tab);
  assert.deepEqual(await shown(tab), wanted);
  assert.ok(await isWhollyShown(tab, CHOSEN_ROW));
});

test('Back undoes a link or a change of dispatch, and zooming adds no step to it', async () => {
  const tab = await open(twice);
  const steps = [await shown(tab)];
  await tab.selectOption('nav select', { index: 1 });
  await press(tab, 'w', 'w', 'd');
  steps.push(await shown(tab));
  await tab.locator('#loops .link').first().click();
  await settle(tab);
  steps.push(await shown(tab));
  for (const [move, step] of [['goBack', 1], ['goBack', 0], ['goForward', 1], ['goForward', 2]]) {
    await tab[move]();
    await settle(tab);
    assert.deepEqual(await shown(tab), steps[step], `${move} to step ${step}`);
  }
});

test('Back returns to the finding whose link was followed', async () => {
  const tab = await open(cdna);
  await followFinding(tab);
  assert.ok(!(await isWhollyShown(tab, '.findings .link')));
  await tab.goBack();
  await settle(tab);
  assert.ok(await isWhollyShown(tab, '.findings .link'));
});

test('an address that was typed badly shows the usual view, and one of an absent dispatch says so', async () => {
  const usual = await shown(await open(cdna));
  for (const typed of ['row=x&from=9&to=1', 'from=&to=Infinity&wave=0.0&step=1e9', 'section=%&row=3', 'section=data']) {
    assert.deepEqual(await shown(await open(`${cdna}#${typed}`)), usual, typed);
  }
  const tab = await open(`${cdna}#dispatch=<b>7&from=0&to=50`);
  assert.match(await text(tab, '#absent'), /dispatch <b>7, which this page does not have/);
  assert.deepEqual(await shown(tab), usual);
});

for (const viewport of [LAPTOP, HALF_A_LAPTOP]) {
  test(`at ${viewport.width} pixels a finding's link shows its row and all the figures of its run`, async () => {
    const tab = await open(cdna, viewport);
    const label = await text(tab, '.findings .link');
    await followFinding(tab);
    assert.equal(`Show ${await chosenAddress(tab)}`, label);
    for (const part of [CHOSEN_ROW, `${CHOSEN_ROW} b`, '.status .figures', '.lanes']) assert.ok(await isWhollyShown(tab, part), part);
  });

  test(`at ${viewport.width} pixels every section can be reached, and nothing is wider than the window`, async () => {
    const titles = await visitEverySection(await open(twice, viewport));
    assert.ok(titles.length >= 10, String(titles));
  });
}

test('captures of one kernel have different titles, and its dispatches different names', async () => {
  const [one, other] = [await open(cdna), await open(twice)];
  assert.match(await one.title(), /^cdna · wavetap_sample_gemm/);
  assert.match(await other.title(), /^twice · wavetap_sample_gemm/);
  assert.match(await text(one, '#capture'), /^cdna run /);
  assert.equal(new Set(await other.locator('nav option').allTextContents()).size, 2);
});

test('keys work after every kind of link, and not while text is typed', async () => {
  const tab = await open(twice);
  for (const link of ['.findings .link', 'nav >> text=Waves', 'nav >> text=Loops', '#kernels .link', '.inspector >> text=Longest']) {
    await tab.locator(link).first().click();
    await press(tab, '0');
    const fitted = await zoom(tab);
    await press(tab, 'w');
    assert.notDeepEqual(await zoom(tab), fitted, link);
  }
  await followFinding(tab);
  const row = await chosenAddress(tab);
  await press(tab, 'ArrowDown');
  assert.notEqual(await chosenAddress(tab), row);

  await press(tab, '0');
  const fitted = await zoom(tab);
  await tab.locator('#listing input').pressSequentially('s_wa');
  assert.equal(await tab.inputValue('#listing input'), 's_wa');
  assert.deepEqual(await zoom(tab), fitted);
});

test('the next run is never an earlier one', async () => {
  const tab = await open(cdna);
  await followFinding(tab);
  const runs = Number((await text(tab, '.inspector h3')).match(/^[\d,]+/)[0].replaceAll(',', ''));
  const cycles = await tab.evaluate((presses) => Array.from({ length: presses }, () => {
    document.body.dispatchEvent(new KeyboardEvent('keydown', { key: 'n' }));
    return Number(document.querySelector('.figures').textContent.match(/at cycle ([\d,]+)/)[1].replaceAll(',', ''));
  }), runs + 1);
  assert.deepEqual(cycles, [...cycles].sort((a, b) => a - b));
  assert.ok(cycles[0] < cycles.at(-1));
  assert.match(await text(tab, '.status'), /no later run/);

  // The reader has left the chosen run behind.
  await press(tab, 'Enter', ...'wwwwdddddddd');
  const [from] = await zoom(tab);
  assert.ok((await runCycle(tab)) < from);
  await press(tab, 'n');
  assert.ok((await runCycle(tab)) >= from);
});

test('the tooltip describes what a key brought under the pointer, and goes when the page scrolls away', async () => {
  const tab = await open(cdna);
  await followFinding(tab);
  const lanes = await tab.locator('.lanes').boundingBox();
  const pointer = [lanes.x + lanes.width / 2, lanes.y + 50];
  await tab.mouse.move(...pointer);
  const before = await text(tab, '.tip');
  await press(tab, 'd');
  const after = await text(tab, '.tip');
  assert.ok(await tab.locator('.tip').isVisible());
  assert.notEqual(after, before);
  await tab.mouse.click(...pointer);
  assert.equal(await text(tab, '.status p'), await text(tab, '.tip div'));
  assert.equal(await text(tab, '.tip'), after);
  await tab.evaluate(() => window.scrollBy(0, 400));
  await settle(tab);
  assert.ok(await tab.locator('.tip').isHidden());
});
