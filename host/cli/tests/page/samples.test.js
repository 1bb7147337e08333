// Reads the page of a run that has only PC samples.

const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const { HALF_A_LAPTOP, cells, open, pageOf, text, visitEverySection, writeCsv } = require('./support.js');

const sampled = pageOf('sampled', (folder) => {
  const rows = Array.from({ length: 100 }, (_, i) => ({
    Sample_Timestamp: 1000 + i, Exec_Mask: 65535, Dispatch_Id: 1,
    Instruction: i < 75 ? 's_waitcnt vmcnt(0)' : 'v_add_f32 v0, v1, v2', Instruction_Comment: `/src/<k>.hip:${i < 75 ? 4 : 5}`, Correlation_Id: 1,
  }));
  writeCsv(path.join(folder, '1_pc_sampling_host_trap.csv'), rows);
});

test('samples are ranked by instruction, with their error and what they cannot tell', async () => {
  const tab = await open(sampled, HALF_A_LAPTOP);
  const [[share, error, ...rest]] = await cells(tab, '#samples');
  assert.deepEqual([share, ...rest], ['75.0%', 's_waitcnt vmcnt(0)', '<k>.hip:4', 'vector memory', '16']);
  assert.ok(error > 8 && error < 10, error);
  assert.match(await text(tab, '#samples'), /two instructions off.*no addresses/);
  assert.deepEqual(await visitEverySection(tab), ['Samples']);
});
