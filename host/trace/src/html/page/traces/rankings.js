// The tables of a dispatch: loops, instructions, source lines, waits, barriers, SIMDs and what else a trace may hold.

/** Text that leads to an address in the listing. @param {Scene} scene @param {string} text @param {number} address @param {number} object */
function addressLink(scene, text, address, object) {
  const row = scene.trace.rowAt(address, object);
  return el('code', row < 0 ? text : link(text, () => scene.visit(row)));
}

/** @param {Scene} scene @param {Site} site */
const siteLink = (scene, site) => addressLink(scene, `${site.address} ${site.text}`, site.address, site.code_object);

/** @param {Scene} scene @param {Site} site */
const briefLink = (scene, site) => addressLink(scene, `${site.address} ${mnemonic(site.text)}`, site.address, site.code_object);

/** @param {Scene} scene @param {number} cycles */
const share = (scene, cycles) => percent(cycles, scene.dispatch.time.cycles);

/** A card with a table, unless there are no rows.
 * @param {Scene} scene @param {string} list The report's name for it. @param {string} title @param {Child} note
 * @param {string[]} headings @param {Child[][]} rows */
function rankingCard(scene, list, title, note, headings, rows) {
  return rows.length > 0 && card(list, title, note, table(headings, rows, scene.dispatch.omitted[list]));
}

/** @param {Scene} scene */
function loopsCard(scene) {
  const { names, dispatch } = scene;
  const rows = dispatch.loops.map((loop) => {
    const where = [loop.parent !== null && `in ${loop.parent}`, loop.source && fileAndLine(loop.source)].filter(Boolean);
    const mix = largestFirst(loop.mix).map(([kind, count]) => `${figure(count)} ${names.kinds[kind]}`);
    const timed = (/** @type {number} */ cycles) => (loop.iteration_cycles.count ? whole(cycles) : '–');
    return [
      el('div', addressLink(scene, String(loop.back_edge), loop.back_edge, loop.code_object), el('div.note.small', where.join(', '))),
      share(scene, loop.time.cycles),
      whole(loop.iterations),
      figure(loop.trips),
      el('div', meanAndDeviation(loop.iteration_cycles), el('div.note.small', extremes(loop.iteration_cycles))),
      timed(loop.prologue_cycles),
      timed(loop.epilogue_cycles),
      loop.matrix_percent === null ? '–' : el('span', percent(loop.matrix_percent, 100), dispatch.matrix_modelled && modelled(MATRIX_MODEL)),
      el('div.mix', splitBar(names, loop.time, dispatch.matrix_modelled), el('div.note.small', mix.join(', '))),
    ];
  });
  const headings = ['Closes at', '>Time', '>Iterations', '>Trips', '>Cycles each', '>Prologue', '>Epilogue', '>Matrix', 'Its time, and the instructions of an iteration'];
  return rankingCard(scene, 'loops', 'Loops', 'hottest first', headings, rows);
}

/** @param {Scene} scene */
function hotspotsCard(scene) {
  const rows = scene.dispatch.hotspots.map((cost) => [
    share(scene, cost.exposed_cycles),
    causeLabel(scene.names, cost.cause),
    whole(cost.executions),
    whole(cost.waited_cycles / Math.max(cost.executions, 1)),
    siteLink(scene, cost),
  ]);
  return rankingCard(scene, 'hotspots', 'Instructions', 'by exposed cycles', ['>Exposed', 'Cause', '>Runs', '>Delay', 'Instruction'], rows);
}

/** @param {Scene} scene */
function sourceLinesCard(scene) {
  const { rows: instructions, listing } = scene.trace;
  const rows = scene.dispatch.source_lines.map((line) => {
    const source = listing.sources.findIndex(([name]) => name === line.source);
    const costliest = instructions.reduce((best, row, i) => (row.source === source && row.exposed > (instructions[best]?.exposed ?? -1) ? i : best), -1);
    const name = fileAndLine(line.source);
    const place = el('code', costliest < 0 ? name : having(link(name, () => scene.visit(costliest)), { title: line.source }), ' ', line.text);
    return [share(scene, line.exposed_cycles), causeLabel(scene.names, line.cause), share(scene, line.busy_cycles), place];
  });
  return rankingCard(scene, 'source_lines', 'Source lines', 'by exposed cycles', ['>Exposed', 'Cause', '>Busy', 'Line'], rows);
}

/** @param {Scene} scene */
function waitsCard(scene) {
  const rows = scene.dispatch.waits.map((wait) => {
    const [access] = wait.awaited;
    const what = access
      ? [briefLink(scene, access), whole(access.distance_instructions), access.latency_cycles === null ? '–' : whole(access.latency_cycles)]
      : ['no access: its count was met', '', ''];
    return [share(scene, wait.exposed_cycles), siteLink(scene, { ...wait, text: wait.text.replace('s_waitcnt ', '') }), whole(wait.cycles.mean), ...what];
  });
  const note = 'distance is in instructions; latency is from the access to the end of the wait';
  return rankingCard(scene, 'waits', 'Waits', note, ['>Exposed', 'Wait', '>Cycles', 'For', '>Distance', '>Latency'], rows);
}

/** @param {Scene} scene */
function barriersCard(scene) {
  const rows = scene.dispatch.barriers.map((barrier) => [
    share(scene, barrier.exposed_cycles),
    briefLink(scene, barrier),
    whole(barrier.cycles.mean),
    meanAndDeviation(barrier.skew_cycles),
    barrier.late_at && briefLink(scene, barrier.late_at),
  ]);
  const note = 'skew is from the first arrival to the last';
  return rankingCard(scene, 'barriers', 'Barriers', note, ['>Exposed', 'Barrier', '>Cycles', '>Skew', 'Last wave delayed by'], rows);
}

/** @param {Scene} scene */
function simdsCard(scene) {
  const rows = scene.dispatch.simds.map((simd) => [
    `Engine ${simd.engine}, CU ${simd.cu}, SIMD ${simd.simd}`,
    whole(simd.cycles),
    percent(total(simd.busy), simd.cycles),
    el('div.mix', splitBar(scene.names, simd, scene.dispatch.matrix_modelled)),
  ]);
  return rankingCard(scene, 'simds', 'SIMDs', null, ['SIMD', '>Cycles', '>Busy', 'Its time'], rows);
}

/** @param {Scene} scene */
function traceCountersCard(scene) {
  const { trace_counters, cycles } = scene.dispatch;
  const rows = trace_counters.map(({ index, name, total, peak, timeline }) => {
    const columns = timeColumns(timeline, Math.max(1, ...timeline), cycles, whole);
    const plot = having(el('div.columns.spark', ...columns), { role: 'img', 'aria-label': `Over time: ${timeline.join(', ')}` });
    return [name ?? `counter ${index}`, plot, whole(total), whole(peak)];
  });
  const note = 'each on its own scale';
  return rankingCard(scene, 'trace_counters', 'In-trace counters', note, ['Counter', 'Over the dispatch', '>Total', '>Largest sample'], rows);
}

/** @param {Scene} scene */
function regionsCard(scene) {
  const rows = scene.dispatch.regions.map(({ from, to, cycles }) => (
    [el('code', `0x${from.toString(16)} to 0x${to.toString(16)}`), whole(cycles.count), meanAndDeviation(cycles), extremes(cycles)]));
  return rankingCard(scene, 'regions', 'Regions', 'between s_ttracedata values', ['Values', '>Times', '>Cycles each', '>Range'], rows);
}
