// A traced dispatch as a whole: its verdict, what its traces cannot show, and its work.

/** Whether the counters of a dispatch's kernel give it another limiter than its trace does. @param {Scene} scene */
const isOverruled = ({ dispatch, counters }) => counters !== undefined && counters.counted_limiter !== null && counters.limiter !== dispatch.limiter;

/** One verdict. Where the kernel's counters overrule the trace, theirs leads. @param {Scene} scene @param {() => void} showCounters */
function dispatchVerdict(scene, showCounters) {
  const { names, dispatch: { limiter, verdict }, counters } = scene;
  const byTrace = listed([verdict.evidence, verdict.outlook], ' ');
  if (!counters) return verdictBox(limiter, verdict.title, el('p', byTrace));
  const { title, reason } = countedVerdict(counters);
  const source = (/** @type {string} */ name) => el('strong.note', `${name}: `);
  const byCounters = el('p', source('Counters'), counters.counted_limiter === null ? 'They give no verdict.' : reason, ' ', link('Show them', showCounters));
  if (!isOverruled(scene)) return verdictBox(limiter, verdict.title, el('p', source('Trace'), byTrace), byCounters);
  // The trace's outlook rests on its own limiter, so it is left out.
  const alone = limiter !== counters.traced_limiter && `${capitalised(limitedBy(names, limiter))}.`;
  const advice = counters.limiter === counters.counted_limiter && countedFindings(counters.findings.slice(0, 1));
  return verdictBox(counters.limiter, title, byCounters, el('p', source('This trace alone'), listed([alone, verdict.evidence], ' ')), advice);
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
function workCard({ names, dispatch: { work, verdict, chip, matrix_modelled, cut_off } }) {
  const all = work?.dispatch;
  /** @type {Record<string, Child>} */
  const notes = {
    memory_bandwidth: all?.bytes_per_second && chip?.memory_bytes_per_second
      ? `${perSecond(all.bytes_per_second, 'B')} asked for, of ${perSecond(chip.memory_bytes_per_second, 'B')}` : null,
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
    all?.bytes_per_second && !('memory_bandwidth' in verdict.utilisation) ? `It asks the caches for ${perSecond(all.bytes_per_second, 'B')}.` : null,
    work.bytes_in_flight > 0 && `A SIMD has ${scaled(work.bytes_in_flight, 'B')} of loads in flight on average.`,
    work.unsized_accesses > 0 && `The bytes leave out ${counted(work.unsized_accesses, 'access', 'accesses')} of unknown size.`,
    all && chip ? workBasis(all, chip) : 'A trace shows no lane masks, so all lanes count.',
  ], ' ');
  const note = gauges.length > 0 && `and each unit against its limit, ${cut_off ? 'as far as the trace goes' : 'over the whole dispatch'}`;
  return card('work', 'Work', note, el('ul.gauges', ...gauges), amounts, el('p.note.small', remarks));
}
