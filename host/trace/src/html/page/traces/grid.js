// Every compute unit of a dispatch's traced engines, over time.

/** In pixels: the height that the compute units share, and the least and most that one gets. */
const UNIT_ROWS = { all: 180, least: 1, most: 14 };
/** In pixels: the least and most height of the block that stands for the compute units without a wave. */
const UNUSED_BLOCK = { least: 18, most: 110 };
/** The height that the label of an engine needs, in pixels. */
const ENGINE_LABEL = 14;

/** The mean waves of a compute unit in each equal part of `cycles`, while it had any. @param {ComputeUnit} unit @param {number} cycles */
function wavesOverTime({ timeline, begin, end, peak_waves }, cycles) {
  const part = cycles / timeline.length;
  // The parts at its ends hold its waves for only some of their time.
  return timeline.map((mean, i) => {
    const held = Math.min(end, (i + 1) * part) - Math.max(begin, i * part);
    return held > 0 ? Math.min(peak_waves, (mean * part) / held) : 0;
  });
}

/** A compute unit's row, which is the darker the more waves it held.
 * @param {Grid} grid @param {ComputeUnit} unit @param {number} most The waves of the darkest shade. @param {number} cycles */
function unitRow(grid, unit, most, cycles) {
  const { begin, end } = unit;
  const waves = wavesOverTime(unit, cycles);
  const stops = waves.map((mean, i) => {
    const shade = mean > 0 ? 15 + (85 * mean) / most : 0;
    return `color-mix(in srgb, currentcolor ${shade.toFixed(0)}%, transparent) 0 ${(100 * (i + 1)) / waves.length}%`;
  });
  const row = el(unit.traced ? 'i.traced' : 'i');
  const inset = (/** @type {number} */ time) => `${(100 * time) / cycles}%`;
  row.style.setProperty('--shades', `linear-gradient(90deg, ${stops.join(', ')})`);
  row.style.setProperty('--extent', `inset(0 ${inset(cycles - end)} 0 ${inset(begin)})`);
  return tip.attach(row, (pointer) => [
    `Engine ${unit.engine}, ${grid.unit} ${unit.cu}${unit.traced ? ', traced' : ''}`,
    `about ${figure(waves[Math.min(Math.floor(alongWidth(row, pointer) * waves.length), waves.length - 1)])} waves here, at most ${unit.peak_waves}`,
    `${counted(unit.waves, 'wave')} from cycle ${whole(begin)} to ${whole(end)}`,
    `has a wave for ${percent(unit.busy_cycles, cycles)} of the dispatch`,
  ]);
}

/** The rows of one engine. Where its trace is cut off, what follows is unknown and not idle.
 * @param {Scene} scene @param {Grid} grid @param {ComputeUnit[]} units @param {number} most */
function engineRows({ dispatch: { cycles, cut_off }, trace }, grid, units, most) {
  const isCut = cut_off && trace.waves.some((wave) => !wave.finished && trace.lanes[wave.lane].engine.engine === units[0].engine);
  const known = Math.max(...units.map((unit) => unit.end)) / cycles;
  const unknown = isCut && known < 1 && having(sized('span.unknown', 'left', known), { title: "The engine's trace ends here" });
  return el('div.units', ...units.map((unit) => unitRow(grid, unit, most, cycles)), unknown);
}

/** @param {Scene} scene @param {Grid} grid @param {ComputeUnit[]} units */
function unitsChart(scene, grid, units) {
  const { cycles, cut_off } = scene.dispatch;
  const most = Math.max(1, ...units.map((unit) => unit.peak_waves));
  const unused = cut_off ? 0 : Math.max(0, (grid.compute_units_available ?? 0) - grid.compute_units_used);
  const height = clamp(Math.floor(UNIT_ROWS.all / (units.length + Math.min(unused, units.length))), UNIT_ROWS.least, UNIT_ROWS.most);
  const gap = clamp(Math.floor(height / 2), 1, 3);
  const rows = [];
  // Where engines are too thin for a label each, some go without.
  let sinceLabel = Infinity;
  for (const engine of new Set(units.map((unit) => unit.engine))) {
    const own = units.filter((unit) => unit.engine === engine);
    const isLabelled = sinceLabel >= ENGINE_LABEL;
    const label = listed([`Engine ${engine}`, units.length === 1 && `${grid.unit} ${own[0].cu}`]);
    sinceLabel = (isLabelled ? 0 : sinceLabel) + own.length * height + gap;
    rows.push(el('span.engine', isLabelled && label), engineRows(scene, grid, own, most));
  }
  if (unused > 0) {
    const block = el('div.unused', el('span', `${counted(unused, grid.unit)} ran no wave`));
    block.style.height = `${clamp(unused * height, UNUSED_BLOCK.least, UNUSED_BLOCK.most)}px`;
    rows.push(el('span'), block);
  }
  const chart = el('div.strips.engines', ...rows, el('span', 'cycles'), axis(0, cycles, whole));
  chart.style.setProperty('--row-height', `${height}px`);
  chart.style.rowGap = `${gap}px`;
  const legend = el('div.legend.note', swatch('matrix', 'traced'), swatch('scalar', 'not traced'), `A row is a ${grid.unit}; the full colour is ${counted(most, 'wave')}.`);
  return [having(chart, { role: 'img', 'aria-label': `Waves over time on ${counted(units.length, grid.unit)}` }), legend];
}

/** @param {Dispatch} dispatch @param {Grid} grid */
function gridFacts({ cut_off, wave_distribution: lives }, grid) {
  if (cut_off) return el('p.note', 'A trace ends before the dispatch does, so the time without waves is not known.');
  const { unit, traced_busy_percent: traced } = grid;
  const areSeveral = grid.compute_units_used > 1;
  const typical = grid.traced_are_typical === null ? '' : `, which is ${grid.traced_are_typical ? 'typical' : 'not typical'}`;
  return el(
    'dl.facts',
    areSeveral && fact('No wave', percent(grid.idle_percent, 100), `of the time of the ${unit}s that ran it; ${percent(grid.tail_percent, 100)} is after their last waves`),
    areSeveral && traced !== null && fact(`Traced ${unit}s`, percent(traced, 100), `of the mean ${unit}'s time with waves${typical}`),
    lives && fact('A traced wave', whole(lives.median), `cycles at the median; 90% end within ${whole(lives.p90)}`),
  );
}

/** @param {Scene} scene @param {ComputeUnit[]} units */
function gridCard(scene, units) {
  const { grid, cycles, cut_off } = scene.dispatch;
  if (!grid) return null;
  const launched = grid.workgroups === null ? counted(grid.waves, 'wave') : counted(grid.workgroups, 'workgroup');
  const available = grid.compute_units_available;
  const where = available === null ? counted(grid.compute_units_used, grid.unit) : `${whole(grid.compute_units_used)} of the ${counted(available, grid.unit)}`;
  const rounds = grid.rounds > 1 && !cut_off && `in ${figure(grid.rounds)} rounds`;
  const note = listed([cut_off && 'at least', launched, rounds, `on ${where} of ${counted(grid.engines.length, 'traced engine')}`], ' ');
  const absent = grid.compute_units_used - units.length;
  const cut = absent > 0 && el('p.note.small', `To keep the page small, ${whole(absent)} more are left out of the picture.`);
  const chart = units.length > 0 && cycles > 0 ? unitsChart(scene, grid, units) : [];
  return card('grid', 'Grid', note, ...chart, cut, gridFacts(scene.dispatch, grid));
}
