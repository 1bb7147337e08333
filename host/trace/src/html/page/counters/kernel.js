// The sections of one counted kernel: its verdict, its units against their peaks, and its other figures.

/** @type {Record<string, string>} */
const UNIT_COLOURS = { memory: 'memory', l2: 'memory', l1: 'memory', lds: 'lds', vector: 'vector', matrix: 'matrix', scalar: 'scalar' };

const PACKED = 'It may be up to twice as much: counters count a packed instruction once, and only a trace shows which are packed.';

/** The words after a value that rests on fewer dispatches than the kernel has. @param {KernelCounters} kernel @param {number} launches */
const basis = ({ dispatches }, launches) => (launches > 0 && launches < dispatches ? ` (from ${whole(launches)} of ${whole(dispatches)})` : '');

/** @param {Peak} peak @param {string} unit */
function peakWords({ per_second, is_measured, rated_per_second }, unit) {
  const source = is_measured ? ' measured' : rated_per_second && rated_per_second > per_second ? ' sustained' : '';
  return `${perSecond(per_second, unit)}${source}`;
}

/** @param {Names} names @param {KernelCounters} kernel */
function unitsCard(names, kernel) {
  const { units, operations, gpu } = kernel;
  if (units.length + operations.length === 0) return null;
  /** @param {UnitLoad} load */
  function meaning({ bytes_per_second, peak, is_lower_bound }) {
    if (bytes_per_second === null || !peak) return 'of the time';
    const direction = is_lower_bound ? `, in ${kernel.figures.read_bytes ? 'reads' : 'writes'} alone` : '';
    return `${perSecond(bytes_per_second, 'B')} of ${peakWords(peak, 'B')}${direction}`;
  }
  const loads = units.map((load) => gauge(names.units[load.unit], UNIT_COLOURS[load.unit], load.percent, meaning(load) + basis(kernel, load.launches)));
  const rows = operations.map(({ unit, number_type, count, launches, per_second, peak, may_be_packed }) => {
    const noun = operationUnit(number_type);
    return [`${unit} ${number_type}${may_be_packed ? '*' : ''}${basis(kernel, launches)}`, scaled(count, noun), per_second === null ? '–' : perSecond(per_second, noun), peak ? peakWords(peak, noun) : '–'];
  });
  const note = gpu && `${gpu.product}, ${counted(gpu.compute_units, 'CU')} at ${whole(gpu.clock_mhz)} MHz${gpu.clock_is_measured ? '' : ' (assumed)'}`;
  const arithmetic = rows.length > 0 && table(['Arithmetic', '>A dispatch', '>Rate', '>Peak'], rows);
  const packed = operations.some((it) => it.may_be_packed) && el('p.note.small', `* ${PACKED}`);
  return card('units', 'Units against their peaks', note, el('ul.gauges', ...loads), arithmetic, packed);
}

/** @param {Names} names @param {KernelCounters} kernel */
function figuresCard(names, kernel) {
  const { figures, occupancy_limits, occupancy_limited_by } = kernel;
  const share = (/** @type {number} */ value) => percent(value, 100);
  const times = (/** @type {number} */ value) => `${figure(value)}×`;
  const limits = occupancy_limited_by.map((resource) => names.resources[resource]).join(' and ');
  const room = limits && `; ${figure(occupancy_limits[occupancy_limited_by[0]])} fit, by ${limits}`;
  /** @type {[string, string, (value: number) => string, string][]} */
  const known = [
    ['waves_per_simd', 'Occupancy', figure, `waves a SIMD${room}`],
    ['resident_percent', 'CUs in use', share, 'of the time, on average'],
    ['waiting_percent', 'Waiting', share, "of the waves' time, for memory, the LDS or barriers"],
    ['issue_wait_percent', 'Ready, not issued', share, "of the waves' time"],
    ['memory_pipe_percent', 'Memory pipe', share, 'of the time at work or stalled'],
    ['coalescing_percent', 'Coalescing', share, 'of the best, where lanes lie side by side'],
    ['bank_conflict_percent', 'Bank conflicts', share, "of the LDS's working time"],
    ['bank_conflict_cycles', 'Conflict cost', figure, 'cycles for each LDS instruction'],
    ['active_lanes_percent', 'Active lanes', share, 'in vector instructions; divergence lowers it'],
    ['xcc_imbalance', 'Busiest XCC', times, 'the mean wave time'],
    ['channel_imbalance', 'Busiest L2 channel', times, 'the mean requests'],
  ];
  const items = known.flatMap(([key, name, say, meaning]) => {
    const measured = figures[key];
    return measured ? [fact(name, say(measured.value), meaning + basis(kernel, measured.launches))] : [];
  });
  return items.length > 0 && card('figures', 'Occupancy and efficiency', null, el('dl.facts', ...items));
}

/** What the counters could not give, and why. @param {KernelCounters} kernel @param {CounterDetail} detail */
function gapsNotice({ limiter, invalid, missing_counters }, { to_record }) {
  /** @type {Map<string, string[]>} */
  const byReason = new Map();
  for (const [name, reason] of Object.entries(invalid)) byReason.set(reason, [...(byReason.get(reason) ?? []), name]);
  const items = [...byReason].map(([reason, list]) => el('li', el('strong', 'Invalid: '), `${someOf(list)}, because ${reason}.`));
  const unnamed = missing_counters.filter((name) => !to_record.includes(name));
  if (unnamed.length > 0) items.push(el('li', el('strong', 'Not counted: '), `${someOf(unnamed, 4)}.`));
  if (to_record) items.push(el('li', el('strong', limiter === null ? 'For a verdict: ' : 'For the rest: '), el('code', recordLine(to_record))));
  return items.length > 0 && el('ul.notice', ...items);
}

/** @param {Data} data @param {number} index @param {(index: number) => void} choose */
function countedKernel({ names, report, counter_details }, index, choose) {
  const kernel = report.counters[index];
  const { dispatches, nanoseconds, passes } = kernel;
  const launches = listed([
    counted(dispatches, 'dispatch', 'dispatches'),
    nanoseconds.count > 0 && `${duration(nanoseconds.mean)}${dispatches > 1 ? ' each' : ''}`,
    passes > 1 && `counted in ${passes} passes`,
  ]);
  const { title, reason } = countedVerdict(kernel);
  const detail = counter_details[index];
  const note = listed([`counters of ${launches}`, shareOfRun(report, report.timing.find((timing) => timing.counted === index))], ' · ');
  return el(
    'div.stack',
    kernelTitle(names, kernel.name, kernel, note, detail.shape),
    ranksNote(kernel.ranks, duration),
    verdictBox(kernel.limiter, title, reason && el('p', reason), countedFindings(kernel)),
    gapsNotice(kernel, detail),
    twoColumns([unitsCard(names, kernel), bytesCard(kernel)], [rooflineCard(names, report.counters, index, choose), figuresCard(names, kernel)]),
    valuesCard(kernel, detail),
  );
}
