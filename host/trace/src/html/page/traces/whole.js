// A traced dispatch as a whole: its verdict, what its traces cannot show, and its work.

/** Whether the verdict of a dispatch is that of its kernel's counters, against its trace. @param {Scene} scene */
const isOverruled = ({ counters }) => counters !== undefined && counters.traced_limiter !== null && counters.limiter !== counters.traced_limiter;

/** One verdict, with the evidence of the kernel's counters too if it has any. @param {Scene} scene @param {() => void} showCounters */
function dispatchVerdict(scene, showCounters) {
  const { dispatch: { limiter, verdict }, counters } = scene;
  const words = listed([verdict.evidence, verdict.outlook], ' ');
  if (!counters) return verdictBox(limiter, verdict.title, el('p', words));
  const toCounters = link('Show the counters', showCounters);
  const advice = countedFindings(counters, 1);
  if (isOverruled(scene)) return verdictBox(counters.limiter, verdict.title, el('p', words, ' ', toCounters), advice);
  const { title, reason } = countedVerdict(counters);
  const byTrace = el('p', el('span.note', 'Trace: '), words);
  const byCounters = el('p', el('span.note', 'Counters: '), reason, ' ', toCounters);
  const onlyCountersTell = limiter === 'unknown' && counters.traced_limiter === null && counters.limiter !== null;
  return onlyCountersTell ? verdictBox(counters.limiter, title, byCounters, byTrace, advice) : verdictBox(limiter, verdict.title, byTrace, byCounters);
}

/** @param {Scene} scene */
function caveatsNotice({ dispatch: { caveats } }) {
  /** @type {Record<string, string>} */
  const hintNames = { no_code: 'missing_code', cut_off: 'larger_buffer' };
  const items = caveats.map(({ kind, text, remedy }) => {
    const hint = hints[hintNames[kind] ?? 'other_units'];
    return el('li', el('strong', text), ' ', prose(hint ? `${remedy.replace(/\.$/, '')}: ${hint}.` : remedy));
  });
  return items.length > 0 && el('ul.notice.caveats', ...items);
}

/** The assumptions behind the work of the whole dispatch. @param {DispatchWork} all @param {Chip} chip */
function workBasis(all, chip) {
  const others = all.extended_from_engines ? `all ${chip.engines} engines` : 'all waves';
  const clock = all.clock_assumed && chip.peak_mhz !== null ? ` at ${whole(chip.peak_mhz)} MHz` : '';
  return `The dispatch's figures hold if all lanes are on and ${others} do as the traced, on ${chip.product}${clock}${chip.assumed || all.clock_assumed ? ' (assumed)' : ''}.`;
}

/** @param {Scene} scene */
function workCard({ names, dispatch: { work, verdict, chip, matrix_modelled, cut_off }, counters }) {
  const all = work?.dispatch;
  // The memory's load is that of the counters where they tell it.
  const load = counters?.units.find(({ unit, percent: share }) => unit === 'memory' && share === verdict.utilisation.memory_bandwidth);
  const byCounters = load?.peak && load.bytes_per_second !== null && `${perSecond(load.bytes_per_second, 'B')} counted, of ${peakWords(load.peak, 'B')}`;
  const asked = !byCounters && 'memory_bandwidth' in verdict.utilisation && all?.bytes_per_second && chip?.memory_bytes_per_second
    ? `${perSecond(all.bytes_per_second, 'B')} asked for, of ${perSecond(chip.memory_bytes_per_second, 'B')}` : null;
  /** @type {Record<string, Child>} */
  const notes = {
    memory_bandwidth: byCounters || asked,
    matrix: el('span', all?.matrix_flops_per_second ? perSecond(all.matrix_flops_per_second, 'FLOP') : null, matrix_modelled && modelled(MATRIX_MODEL)),
  };
  const gauges = largestFirst(verdict.utilisation).filter(([, share]) => share > 0).map(([limiter, share]) => (
    gauge(names.limiters[limiter].replace(/^the /, ''), limiterColour(limiter), share, notes[limiter])));
  if (!work && gauges.length === 0) return null;
  const types = Object.keys(work?.matrix_flops_by_type ?? {}).join(', ');
  /** @type {[string, keyof WorkAmounts, string][]} */
  const kinds = [
    ['read', 'read_bytes', 'B'],
    ['written', 'written_bytes', 'B'],
    ['scratch, of those', 'scratch_bytes', 'B'],
    ['LDS', 'lds_bytes', 'B'],
    [listed(['matrix', types], ' '), 'matrix_flops', 'FLOP'],
    ['vector', 'vector_flops', 'FLOP'],
  ];
  const done = kinds.filter(([, key]) => work?.[key]);
  const amounts = work && done.length > 0 && knownColumns(done, [
    ['Work', ([name, key]) => el(key === 'scratch_bytes' ? 'span.bad' : 'span', name)],
    ['>Traced waves', ([, key, unit]) => scaled(work[key], unit)],
    ['>Dispatch, estimated', ([, key, unit]) => all && scaled(all[key], unit)],
  ], 0, Infinity);
  const remarks = work && listed([
    all?.bytes_per_second && !asked ? `It asks the caches for ${perSecond(all.bytes_per_second, 'B')}.` : null,
    work.bytes_in_flight > 0 && `A SIMD has ${scaled(work.bytes_in_flight, 'B')} of loads in flight on average.`,
    ...Object.entries(work.packed_percent).map(([type, share]) => share > 0 && `Packed instructions do ${percent(share, 100)} of the vector ${type} operations.`),
    work.unsized_accesses > 0 && `The bytes leave out ${counted(work.unsized_accesses, 'access', 'accesses')} of unknown size.`,
    all && chip ? workBasis(all, chip) : 'A trace shows no lane masks, so all lanes count.',
  ], ' ');
  const note = gauges.length > 0 && `and each unit against its limit, ${cut_off ? 'as far as the trace goes' : 'over the whole dispatch'}`;
  return card('work', 'Work', note, el('ul.gauges', ...gauges), amounts, el('p.note.small', remarks));
}
