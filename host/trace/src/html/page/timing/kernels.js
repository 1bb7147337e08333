// The tables of kernels and of ranges by time.

/** @param {Ranks | null} ranks @param {(time: number) => string} amount */
function ranksNote(ranks, amount) {
  return ranks && el('div.note.small', `from ${amount(ranks.min)} (${ranks.fastest}) to ${amount(ranks.max)} (${ranks.slowest})`);
}

/** A kernel's name, which gives way to the words that tell it from its namesakes. @param {Child} label @param {string | null} variant */
const kernelName = (label, variant) => el('div.kernel', el('code', label), variant !== null && el('span.note.small', variant));

const DISTURBED_TIME = 'Timed only while counted or traced, which can slow a kernel.';

/** A table without the columns of which nothing is known.
 * @template T @param {T[]} rows @param {[string, (row: T, index: number) => Child][]} columns @param {number} omitted @param {number} atFirst */
function knownColumns(rows, columns, omitted, atFirst) {
  const known = columns.map(([heading, cell]) => ({ heading, cells: rows.map(cell) })).filter(({ cells }) => cells.some(Boolean));
  return table(known.map(({ heading }) => heading), rows.map((_, row) => known.map(({ cells }) => cells[row] || '–')), omitted, atFirst);
}

/** @param {number | null} nanoseconds */
const knownDuration = (nanoseconds) => nanoseconds !== null && duration(nanoseconds);

/** Whether the page has the table of kernels by time. Without the times of all launches, traces rank kernels better.
 * @param {WavetapReport} report */
function ranksByTime({ timing, timing_total, kernels, counters }) {
  const isOneCountedKernel = timing.length === 1 && counters.length > 0;
  return timing.length > 0 && (timing_total.every_launch || (kernels.length === 0 && !isOneCountedKernel));
}

/** @param {Data} data @param {(kernel: KernelTiming) => void} open */
function timingCard({ names, report }, open) {
  if (!ranksByTime(report)) return null;
  const { timing, timing_total: all } = report;
  const hasMedians = timing.every(({ nanoseconds }) => !nanoseconds || nanoseconds.median !== undefined);
  const isMarked = (/** @type {KernelTiming} */ kernel) => all.every_launch && kernel.undisturbed_launches === 0;
  const most = Math.max(...timing.map((kernel) => kernel.percent ?? 0));

  /** @param {KernelTiming} kernel */
  function name(kernel) {
    const hasMore = kernel.counted !== null || typeof report.kernels[kernel.traced ?? -1]?.typical === 'number';
    const label = hasMore ? link(kernel.label, () => open(kernel)) : el('span', kernel.label);
    return el('div', kernelName(having(label, { title: kernel.name }), kernel.variant), ranksNote(kernel.ranks, duration));
  }
  /** Half the launches lie within this of the median. Beside a mean it is the standard deviation. @param {KernelTiming} kernel */
  function spread({ nanoseconds: times }) {
    if (!times || times.count < 2 || times.mean === 0) return null;
    const { lower_quartile = 0, median = 1, upper_quartile = 0 } = times;
    const part = hasMedians ? (upper_quartile - lower_quartile) / 2 / median : times.deviation / times.mean;
    return having(el('span', `±${whole(100 * part)}%`), { title: `from ${duration(times.min)} to ${duration(times.max)}` });
  }
  /** @param {KernelTiming} kernel */
  function typical(kernel) {
    const times = kernel.nanoseconds;
    return times && `${isMarked(kernel) ? '*' : ''}${duration(hasMedians ? times.median ?? times.mean : times.mean)}`;
  }
  const hasFindings = report.dispatches.length + report.counters.length > 0;
  const rows = knownColumns(timing, [
    ['Kernel', name],
    ['Limited by', ({ limiter }) => limiterLabel(names, limiter)],
    ['Share', (kernel) => kernel.percent !== null && shareBar(kernel.percent, most, limiterColour(kernel.limiter))],
    ['>Total', (kernel) => knownDuration(kernel.total_nanoseconds)],
    ['>Launches', (kernel) => whole(kernel.launches)],
    [hasMedians ? '>Median' : '>Mean', typical],
    ['>Spread', spread],
    ['>VGPRs', ({ shape: { vgprs, agprs } }) => vgprs !== null && `${vgprs}${agprs ? `+${agprs}` : ''}`],
    ['>LDS', ({ shape }) => shape.lds_bytes !== null && bytes(shape.lds_bytes)],
    ['>Scratch', ({ shape }) => shape.scratch_bytes !== null && bytes(shape.scratch_bytes)],
  ], report.omitted.timing, hasFindings ? 5 : 10);
  const launches = all.every_launch ? counted(all.launches, 'launch', 'launches') : counted(all.launches, 'counted launch', 'counted launches');
  const note = listed([`${launches} of ${counted(all.kernels, 'kernel')}`, all.nanoseconds !== null && `${duration(all.nanoseconds)} in all`]);
  return card('timing', 'Time on the GPU', note, rows, timing.some(isMarked) && el('p.note.small', `* ${DISTURBED_TIME}`));
}

/** @param {Data} data */
function rangesCard({ report: { ranges, omitted, timing_total } }) {
  if (ranges.length === 0) return null;
  const shareOf = (/** @type {RangeTiming} */ range) => (100 * (range.kernel_nanoseconds ?? 0)) / (timing_total.nanoseconds || Infinity);
  const most = Math.max(...ranges.map(shareOf));
  const rows = knownColumns(ranges, [
    ['Range', (range) => having(el('code', range.name), { title: range.name })],
    ['Share of kernel time', (range) => range.kernel_nanoseconds !== null && most > 0 && shareBar(shareOf(range), most, 'scalar')],
    ['>Kernel time', (range) => knownDuration(range.kernel_nanoseconds)],
    ['>Launches', (range) => range.launches !== null && whole(range.launches)],
    ['>Host time', (range) => knownDuration(range.host_nanoseconds)],
    ['>Entered', (range) => range.count !== null && whole(range.count)],
  ], omitted.ranges, 8);
  return card('ranges', 'Ranges', 'a ROCTx range includes those within it', rows);
}
