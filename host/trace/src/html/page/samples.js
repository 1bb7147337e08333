// The section of a run's PC samples.

/** @param {SampleShare} share */
const withError = ({ percent: share, error_percent }) => `${percent(share, 100)} ±${error_percent.toFixed(1)}`;

/** @param {KernelSamples} kernel */
const methodName = ({ method }) => method.replace('_', '-');

/** A ranking of sampled places, unless it is empty.
 * @template {SampleCost} T @param {Names} names @param {T[]} costs @param {[string, (cost: T) => Child][]} places @param {number} omitted */
function sampleRanking(names, costs, places, omitted) {
  const most = Math.max(...costs.map((cost) => cost.percent));
  return costs.length > 0 && knownColumns(costs, [
    ['Samples', (cost) => shareBar(cost.percent, most, cost.cause ? causeColour(cost.cause) : 'scalar')],
    ['>±', (cost) => cost.error_percent.toFixed(1)],
    ...places,
    ['Mostly', ({ cause, issued }) => causeLabel(names, cause) || (issued !== null && 'issuing')],
    ['>Lanes', ({ active_lanes }) => active_lanes !== null && whole(active_lanes)],
  ], omitted, 8);
}

/** @param {KernelSamples} kernel */
function sampleCaveats({ method, has_addresses, lands_after_waits, traced }) {
  const typical = traced && (traced.typical === null
    ? 'The samples cannot tell whether the traced compute unit is typical.'
    : `The traced compute unit is ${traced.typical ? '' : 'not '}typical.`);
  return listed([
    typical,
    method === 'host_trap' && 'Host-trap samples can be two instructions off, and their causes come from the code.',
    lands_after_waits && 'On this GPU a waiting wave is sampled at the instruction after its wait.',
    !has_addresses && 'The file has no addresses, so equal instructions on one source line count as one.',
  ], ' ');
}

/** @param {Names} names @param {KernelSamples} kernel */
function sampledKernel(names, kernel) {
  const { issued, stalls, hotspots, source_lines, loops, omitted } = kernel;
  const states = Object.entries(stalls).sort(([, a], [, b]) => b.count - a.count);
  /** @param {string} name @param {string} colour @param {SampleShare} share */
  const state = (name, colour, share) => gauge(name, colour, share.percent, `±${share.error_percent.toFixed(1)}`);
  /** @type {[string, (cost: {source?: string}) => Child]} */
  const source = ['Source', (cost) => cost.source && having(el('code', fileAndLine(cost.source)), { title: cost.source })];
  return el(
    'div.stack',
    el('h3', having(el('span', kernelLabel(kernel)), { title: kernel.name ?? '' }), ' ', el('span.note', `${counted(kernel.count, 'sample')}, ${withError(kernel)} of the run's ${methodName(kernel)} ones`)),
    el('ul.gauges', issued && state('issuing', 'scalar', issued), ...states.map(([cause, share]) => state(names.causes[cause], causeColour(cause), share))),
    sampleRanking(names, hotspots, [
      ['Instruction', ({ address, text }) => el('code', listed([address !== null && String(address), text], ' '))],
      ['Waits for', ({ awaited }) => awaited !== undefined && awaited.map((access) => `${mnemonic(access.text)} at ${access.address}`).join(' or ')],
      source,
    ], omitted.hotspots),
    sampleRanking(names, loops, [['Loop that closes at', ({ back_edge }) => el('code', String(back_edge))], source], omitted.loops),
    sampleRanking(names, source_lines, [source, ['Line', ({ text }) => text && el('code', text)]], omitted.source_lines),
    el('p.note.small', sampleCaveats(kernel)),
  );
}

/** @param {Data} data */
function samplesCard({ names, report: { samples, samples_total: all, omitted } }) {
  if (!all) return null;
  const slot = el('div', samples.length > 0 && sampledKernel(names, samples[0]));
  const picker = having(document.createElement('select'), { 'aria-label': 'Sampled kernel' });
  picker.append(...samples.map((kernel) => el('option', `${kernelLabel(kernel)}: ${counted(kernel.count, `${methodName(kernel)} sample`)}`)));
  picker.addEventListener('change', () => fill(slot, sampledKernel(names, samples[picker.selectedIndex])));
  const totals = listed([`${whole(all.count)} in all`, all.lost ? `${whole(all.lost)} more lost` : null, all.invalid ? `${whole(all.invalid)} more invalid` : null]);
  const note = `${totals}; a share is of the waves' time, hidden by other waves or not, and ± holds 19 times in 20`;
  const absent = omitted.samples > 0 && el('p.note', hinted(`The samples of ${counted(omitted.samples, 'more kernel')} are left out`, 'more_kernels'));
  return card('samples', 'PC samples', note, samples.length > 1 && picker, slot, absent);
}
