// The section about counter results.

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
  const foot = absent.length > 0 && el('p.note', hinted(`Left out: ${absent.join(' and ')}`, 'more_kernels'));
  return card('counters', 'Counters', 'for one dispatch; costliest kernel first', ...counters.map((kernel, i) => kernelCounters(names, kernel, i < 3)), foot);
}
