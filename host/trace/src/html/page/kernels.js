// The sections about the whole capture: its kernels, and their counter results.

/** @param {Ranks | null} ranks @param {(time: number) => string} amount */
function ranksNote(ranks, amount) {
  return ranks && el('div.note.small', `from ${amount(ranks.min)} (${ranks.fastest}) to ${amount(ranks.max)} (${ranks.slowest})`);
}

/** @param {Names} names @param {string[]} disturbed */
function disturbedNote(names, disturbed) {
  const reasons = disturbed.map((reason) => names.disturbances[reason]).join('; ');
  return disturbed.length > 0 && el('div.bad.disturbed', el('strong', 'Disturbed: '), reasons);
}

/** What tells a row from others of its name. @param {Names} names @param {Marks} row */
function rowMarks(names, { variant, disturbed }) {
  return el('div.small', variant !== null && el('div.note.variant', variant), disturbedNote(names, disturbed));
}

/** @param {Data} data @param {(dispatch: number) => void} open */
function kernelsCard({ names, report }, open) {
  if (report.dispatch_count < 2) return null;
  const isModelled = report.dispatches.some((dispatch) => dispatch.matrix_modelled);
  const rows = report.kernels.map((kernel) => {
    const { name, cycles, time, ranks, typical } = kernel;
    const title = typical === null ? el('span', shortName(name, 70)) : link(shortName(name, 70), () => open(typical));
    return [
      el('div', el('code', having(title, { title: name ?? '' })), rowMarks(names, kernel)),
      whole(cycles.count),
      el('div', meanAndDeviation(cycles), ranksNote(ranks, whole)),
      time.cycles ? percent(total(time.busy), time.cycles) : '–',
      el('div.mix', splitBar(names, time, isModelled)),
    ];
  });
  const shown = report.dispatches.length;
  const note = `${counted(report.dispatch_count, 'traced dispatch', 'traced dispatches')}${
    shown < report.dispatch_count ? `; the page has ${shown} in detail. Choose others with --kernel or --dispatch.` : ''}`;
  return card('kernels', 'Kernels', note, table(['Kernel', '>Dispatches', '>Cycles each', '>Busy', 'Its time'], rows, report.omitted.kernels, 5));
}

/** @param {Names} names @param {KernelCounters} kernel @param {boolean} isOpen */
function kernelCounters(names, kernel, isOpen) {
  const { name, dispatches, nanoseconds, ranks, values } = kernel;
  const varies = Object.values(values).some((value) => value.count > 1);
  const rows = Object.entries(values).map(([counter, { count, mean, min, max }]) => (
    [el('code', counter), ...(varies ? [mean, min, max] : [mean]).map((value) => (count ? figure(value) : 'undefined'))]));
  const note = counted(dispatches, 'dispatch', 'dispatches') + (nanoseconds.count ? `, ${duration(nanoseconds.mean)} each` : '');
  const summary = el('summary', having(el('code', shortName(name)), { title: name }), ' ', el('span.note', note), rowMarks(names, kernel));
  const headings = varies ? ['Counter', '>Mean', '>Least', '>Most'] : ['Counter', '>Value'];
  return having(el('details.counted', summary, ranksNote(ranks, duration), table(headings, rows, 0, Infinity)), isOpen ? { open: '' } : {});
}

/** @param {Data} data */
function countersCard({ names, report: { counters, omitted } }) {
  if (counters.length === 0) return null;
  const absent = [omitted.counters && counted(omitted.counters, 'more kernel'), omitted.values && counted(omitted.values, 'more value')].filter(Boolean);
  const foot = absent.length > 0 && el('p.note', `Left out: ${absent.join(' and ')}. Choose with --kernel, or raise --top.`);
  return card('counters', 'Counters', 'for one dispatch; costliest kernel first', ...counters.map((kernel, i) => kernelCounters(names, kernel, i < 3)), foot);
}
