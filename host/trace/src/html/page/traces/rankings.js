// The tables of a dispatch: loops, instructions, source lines, waits, barriers, SIMDs and what else a trace may hold.

/** Text that leads to an address in the listing. @param {Scene} scene @param {string} text @param {number} address @param {number} [object] */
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

/** The cells for a median, a 90th percentile and a first trip. @param {Distribution | null | undefined} times */
const percentiles = (times) => [times?.median, times?.p90, times?.first_trip].map((cycles) => (cycles === undefined ? '–' : whole(cycles)));

const PERCENTILES = ['>Median', '>90%', '>First trip'];
const DELAY = ['>Mean delay', ...PERCENTILES, 'Median and 90%'];

/** The cells of `DELAY` for each of `costs`. The bar is solid to the median, and pale to the 90th percentile. @param {Cost[]} costs */
function delayCells(costs) {
  const longest = Math.max(1, ...costs.map(({ delay }) => delay?.p90 ?? 0));
  return costs.map(({ delay, cause, waited_cycles, executions }) => {
    const part = (/** @type {string} */ classes, /** @type {number} */ cycles) => sized(`i.${causeColour(cause)}${classes}`, 'width', cycles / longest);
    const bar = delay && el('span.meter.delay', part('', delay.median), part('.pale', delay.p90 - delay.median));
    return [whole(waited_cycles / Math.max(executions, 1)), ...percentiles(delay), bar];
  });
}

/** Counts of instructions, largest first. @param {Names} names @param {Amounts} mix */
const mixWords = (names, mix) => largestFirst(mix).map(([kind, count]) => `${figure(count)} ${names.kinds[kind]}`).join(', ');

/** @param {Scene} scene */
function loopsCard(scene) {
  const { names, dispatch } = scene;
  const rows = dispatch.loops.map((loop) => {
    const where = [loop.parent !== null && `in ${loop.parent}`, loop.source && fileAndLine(loop.source)].filter(Boolean);
    const timed = (/** @type {number} */ cycles) => (loop.iteration_cycles.count ? whole(cycles) : '–');
    return [
      el('div', addressLink(scene, String(loop.back_edge), loop.back_edge, loop.code_object), el('div.note.small', where.join(', '))),
      share(scene, loop.time.cycles),
      whole(loop.iterations),
      figure(loop.trips),
      el('div', meanAndDeviation(loop.iteration_cycles), el('div.note.small', extremes(loop.iteration_cycles))),
      ...percentiles(loop.iteration_distribution),
      timed(loop.prologue_cycles),
      timed(loop.epilogue_cycles),
      loop.matrix_percent === null ? '–' : el('span', percent(loop.matrix_percent, 100), dispatch.matrix_modelled && modelled(MATRIX_MODEL)),
      el('div.mix', splitBar(names, loop.time, dispatch.matrix_modelled), el('div.note.small', mixWords(names, loop.mix))),
    ];
  });
  const headings = ['Closes at', '>Time', '>Iterations', '>Trips', '>Cycles each', ...PERCENTILES, '>Prologue', '>Epilogue', '>Matrix', 'Its time, and the instructions of an iteration'];
  return rankingCard(scene, 'loops', 'Loops', "hottest first; the median and the 90th percentile leave out each wave's first iteration", headings, rows);
}

/** @param {Scene} scene */
function hotspotsCard(scene) {
  const delays = delayCells(scene.dispatch.hotspots);
  const rows = scene.dispatch.hotspots.map((cost, i) => [
    share(scene, cost.exposed_cycles),
    siteLink(scene, cost),
    causeLabel(scene.names, cost.cause),
    whole(cost.executions),
    ...delays[i],
  ]);
  const headings = ['>Exposed', 'Instruction', 'Cause', '>Runs', ...DELAY];
  return rankingCard(scene, 'hotspots', 'Instructions', "by exposed cycles; a delay is the cycles that one run held a wave up, and its percentiles leave out the wave's first trip", headings, rows);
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
  const delays = delayCells(scene.dispatch.waits);
  const rows = scene.dispatch.waits.map((wait, i) => {
    const [access] = wait.awaited;
    const what = access
      ? [briefLink(scene, access), whole(access.distance_instructions), access.latency_cycles === null ? '–' : whole(access.latency_cycles)]
      : ['no access: its count was met', '', ''];
    return [share(scene, wait.exposed_cycles), siteLink(scene, { ...wait, text: wait.text.replace('s_waitcnt ', '') }), ...what, ...delays[i]];
  });
  const note = 'distance is in instructions; latency is from the access to the end of the wait';
  return rankingCard(scene, 'waits', 'Waits', note, ['>Exposed', 'Wait', 'For', '>Distance', '>Latency', ...DELAY], rows);
}

/** @param {Scene} scene */
function barriersCard(scene) {
  const delays = delayCells(scene.dispatch.barriers);
  const rows = scene.dispatch.barriers.map((barrier, i) => [
    share(scene, barrier.exposed_cycles),
    briefLink(scene, barrier),
    barrier.meets === null
      ? barrier.late_at && el('span', 'a wave that is late at ', briefLink(scene, barrier.late_at))
      : el('span', 'a group that comes to barrier ', addressLink(scene, String(barrier.meets), barrier.meets, barrier.code_object)),
    meanAndDeviation(barrier.skew_cycles),
    ...delays[i],
  ]);
  const note = 'skew is from the first arrival to the last';
  return rankingCard(scene, 'barriers', 'Barriers', note, ['>Exposed', 'Barrier', 'Waits for', '>Skew', ...DELAY], rows);
}

/** The colour of the work that sets a phase apart: the first of these that it has. @param {Amounts} mix */
const phaseColour = (mix) => pipeColour(['matrix', 'vector_memory', 'lds', 'vector'].find((kind) => mix[kind] > 0) ?? 'scalar');

/** The phases that repeat most come first, group by group and in the order of the code. @param {Phase[]} phases */
function inReadingOrder(phases) {
  const most = Math.max(...phases.map(({ count, waves }) => count / waves));
  const isRare = (/** @type {Phase} */ { count, waves }) => Number(count / waves < most / 2);
  return [...phases].sort((a, b) => isRare(a) - isRare(b) || a.group - b.group || a.from - b.from || a.to - b.to);
}

/** @param {Scene} scene */
function phasesCard(scene) {
  const phases = inReadingOrder(scene.dispatch.phases);
  const longest = Math.max(1, ...phases.map((phase) => phase.cycles + phase.wait_cycles));
  const barrier = (/** @type {number} */ address) => addressLink(scene, String(address), address);
  const rows = phases.map(({ group, waves, from, to, count, cycles, wait_cycles, mix }, i) => [
    group !== phases[i - 1]?.group && `${counted(waves, 'wave')} that pass ${group}`,
    el('span', barrier(from), ' to ', barrier(to)),
    whole(count),
    whole(cycles),
    whole(wait_cycles),
    el('span.meter.phase', sized(`i.${phaseColour(mix)}`, 'width', cycles / longest), sized('i.barrier', 'width', wait_cycles / longest)),
    el('span.note.small.wraps', mixWords(scene.names, mix)),
  ]);
  const keys = [swatch('matrix', 'with matrix work'), swatch('memory', 'memory'), swatch('lds', 'LDS'), swatch('barrier', 'the wait')];
  const note = el('div.spread', 'from one barrier to the next, in mean cycles', el('div.legend', ...keys));
  return rankingCard(scene, 'phases', 'Phases', note, ['Group', 'Phase', '>Runs', '>Cycles', '>Then waits', 'Its time', 'Instructions'], rows);
}

/** @param {Scene} scene */
function branchesCard(scene) {
  const rows = scene.dispatch.branches.map((branch) => [
    briefLink(scene, branch),
    branch.target === undefined ? '–' : addressLink(scene, String(branch.target), branch.target, branch.code_object),
    whole(branch.executions),
    whole(branch.taken),
  ]);
  return rankingCard(scene, 'branches', 'Branches', 'by runs', ['Branch', 'Target', '>Runs', '>Taken'], rows);
}

/** @param {Scene} scene */
function simdsCard(scene) {
  const rows = scene.dispatch.simds.map((simd) => [
    `Engine ${simd.engine}, ${scene.trace.unit} ${simd.cu}, SIMD ${simd.simd}`,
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
function markersCard(scene) {
  const rows = scene.dispatch.markers.map(({ name, source, depth, count, cycles, percent: part, traced_cycles, waited }) => {
    const causes = largestFirst(waited).slice(0, 3).map(([cause, lost]) => (
      el('div', causeLabel(scene.names, cause), ` ${percent(lost, traced_cycles)}`)));
    const label = el('div', el('code', name), el('div.note.small', source ?? ''));
    label.style.paddingLeft = `${depth}em`;
    return [
      label,
      part === null ? '–' : percent(part, 100),
      whole(count),
      cycles ? el('div', meanAndDeviation(cycles), el('div.note.small', extremes(cycles))) : '–',
      el('div.small', ...causes),
    ];
  });
  const headings = ['Marker', '>Wave time', '>Times', '>Cycles each', 'Its waves wait for'];
  return rankingCard(scene, 'markers', 'Markers', 'inner scopes included', headings, rows);
}

/** @param {Scene} scene */
function regionsCard(scene) {
  if (scene.dispatch.markers.length > 0) return false;
  const rows = scene.dispatch.regions.map(({ from, to, cycles }) => (
    [el('code', `0x${from.toString(16)} to 0x${to.toString(16)}`), whole(cycles.count), meanAndDeviation(cycles), extremes(cycles)]));
  return rankingCard(scene, 'regions', 'Regions', 'between s_ttracedata values', ['Values', '>Times', '>Cycles each', '>Range'], rows);
}
