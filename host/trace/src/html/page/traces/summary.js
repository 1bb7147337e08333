// The top of a dispatch's page: health, findings, and where the time went.

const MATRIX_MODEL = "The trace shows only a matrix instruction's issue. How long it runs is AMD's published figure.";

/** @param {Health} health */
const tracedWaves = (health) => health.waves - health.waves_without_instructions;

/** @param {Health} health */
function troubles(health) {
  /** @type {[number, string, string][]} */
  const kinds = [
    [health.unfinished_waves, 'wave cut off', 'waves cut off'],
    [health.lossy_traces, 'trace lost data', 'traces lost data'],
    [health.damaged_traces, 'trace damaged', 'traces damaged'],
    [health.mismatches, 'line unmatched', 'lines unmatched'],
  ];
  return kinds.filter(([count]) => count > 0).map((kind) => counted(...kind)).join(', ');
}

/** @param {Scene} scene */
function healthStrip({ dispatch: { health, cycles, cut_off, microseconds, clock_mhz, occupancy }, trace }) {
  // Rounded down, so that 100% means all.
  const stitched = health.instructions ? Math.floor((1000 * health.stitched) / health.instructions) / 10 : 100;
  const lost = troubles(health);
  const where = health.compute_units > 0 ? ` on ${counted(health.compute_units, trace.unit)}` : '';
  const atLeast = cut_off ? 'at least ' : '';
  const room = occupancy.limits[occupancy.limited_by[0]];
  /** @param {string} value @param {string} label */
  const stat = (value, label, isBad = false) => el(isBad ? 'li.bad' : 'li', el('strong', value), ' ', el('span', label));
  return el(
    'ul.health',
    stat(atLeast + whole(cycles), 'cycles'),
    microseconds !== null && clock_mhz !== null && stat(atLeast + duration(1000 * microseconds), `at ${whole(clock_mhz)} MHz`),
    stat(whole(tracedWaves(health)), `${tracedWaves(health) === 1 ? 'wave' : 'waves'} traced${where}`),
    health.waves_without_instructions > 0 && stat(whole(health.waves_without_instructions), 'more without instructions'),
    stat(whole(health.instructions), 'instructions'),
    health.instructions > 0 && stat(`${stitched}%`, 'with an address', stitched < 100),
    !cut_off && stat(occupancy.mean.toFixed(1), `waves a SIMD${room ? `, room for ${figure(room)}` : ''}`),
    lost ? stat('Incomplete:', lost, true) : !health.losses_unknown && stat('Nothing', 'lost'),
    health.losses_unknown && stat('Unknown', 'whether data was lost: a viewer folder does not say'),
  );
}

/** A finding that only names a limit has no gain. @param {Finding} finding */
const hasGain = (finding) => finding.gain_percent >= 0.05;

/** @param {Scene} scene */
function findingsCard(scene) {
  const items = scene.dispatch.findings.map((finding) => {
    const { title, evidence, advice, address, gain_percent } = finding;
    const row = address === null ? -1 : scene.trace.rowAt(address);
    const head = el('h3', title, row >= 0 && link(`Show ${address}`, () => scene.visit(row)));
    const gain = hasGain(finding) && el('strong.gain', percent(gain_percent, 100));
    return el('li', gain, el('div', head, el('p', evidence, ' ', el('span.note', advice))));
  });
  const [first, rest] = [items.slice(0, 3), items.slice(3)];
  const more = rest.length > 0 && el('details', el('summary.note', `${rest.length} more`), el('ol.findings', ...rest));
  const note = listed([isOverruled(scene) && 'by the trace alone', scene.dispatch.findings.some(hasGain) && 'with the most of the dispatch that each could save']);
  return items.length > 0 && card('findings', 'Findings', note, el('ol.findings', ...first), more);
}

/** @typedef {{name: string, cycles: number, colour: string, isModelled: boolean}} Part */

/** @param {Names} names @param {TimeSplit} time @param {boolean} matrixModelled @returns {[Part[], Part[]]} */
function partsOf(names, time, matrixModelled) {
  return [
    largestFirst(time.busy).map(([pipe, cycles]) => (
      { name: names.pipes[pipe], cycles, colour: pipeColour(pipe), isModelled: matrixModelled && pipe === 'matrix' })),
    largestFirst(time.exposed).map(([cause, cycles]) => (
      { name: names.causes[cause], cycles, colour: causeColour(cause), isModelled: false })),
  ];
}

/** @param {Part} part @param {number} all */
const partBar = ({ cycles, colour, isModelled }, all) => sized(`i.${colour}${isModelled ? '.hatched' : ''}`, 'width', cycles / all);

/** One bar of all the parts. @param {Names} names @param {TimeSplit} time @param {boolean} matrixModelled */
function splitBar(names, time, matrixModelled) {
  const parts = partsOf(names, time, matrixModelled).flat();
  const labels = parts.map((part) => `${part.name}${part.isModelled ? ' (modelled)' : ''} ${percent(part.cycles, time.cycles)}`);
  const bars = parts.map((part, i) => having(partBar(part, time.cycles), { title: labels[i] }));
  return having(el('div.split', ...bars), { role: 'img', 'aria-label': labels.join(', ') });
}

/** @param {Scene} scene */
function timeCard({ names, dispatch: { time, health, matrix_modelled } }) {
  if (time.cycles === 0) return null;
  const [busy, exposed] = partsOf(names, time, matrix_modelled);
  const most = Math.max(...[...busy, ...exposed].map((part) => part.cycles));
  /** @param {Part} part */
  const item = (part) => having(
    el('li', el('span', part.name, part.isModelled && modelled(MATRIX_MODEL)), el('span.number', percent(part.cycles, time.cycles)), el('span.meter', partBar(part, most))),
    { title: counted(part.cycles, 'cycle') },
  );
  /** @param {string} title @param {Amounts} amounts @param {string} meaning @param {Part[]} parts */
  const column = (title, amounts, meaning, parts) =>
    el('div', el('h3', `${title} ${percent(total(amounts), time.cycles)} `, el('span.note', meaning)), el('ul.parts', ...parts.map(item)));
  const columns = el('div.pair', column('Busy', time.busy, 'some pipe worked', busy), column('Exposed', time.exposed, 'no wave did any work', exposed));
  const caveat = matrix_modelled && 'matrix' in time.busy && `${MATRIX_MODEL} The other parts, and the findings, depend on it.`;
  const note = `on ${counted(health.simds, 'traced SIMD')}, from the first wave there to the last`;
  return card('time', 'Where the time went', note, splitBar(names, time, matrix_modelled), columns, el('p.note.small', caveat));
}
