// The table of traced kernels.

/** @param {Data} data @param {(dispatch: number) => void} open */
function kernelsCard({ names, report }, open) {
  if (report.dispatch_count < 2) return null;
  /** With counters too, a kernel's verdict is that of both. @param {Kernel} kernel @param {number} index */
  const verdict = (kernel, index) => limiterLabel(names, report.timing.find(({ traced }) => traced === index)?.limiter ?? kernel.limiter) || '–';
  const isModelled = report.dispatches.some((dispatch) => dispatch.matrix_modelled);
  const rows = report.kernels.map((kernel, index) => {
    const { name, cycles, time, ranks, typical } = kernel;
    const title = typical === null ? el('span', kernel.label) : link(kernel.label, () => open(typical));
    return [
      el('div', el('code', having(title, { title: name ?? '' })), rowMarks(names, kernel)),
      verdict(kernel, index),
      whole(cycles.count),
      el('div', meanAndDeviation(cycles), ranksNote(ranks, whole)),
      time.cycles ? percent(total(time.busy), time.cycles) : '–',
      el('div.mix', splitBar(names, time, isModelled)),
    ];
  });
  const shown = report.dispatches.length;
  const note = `${counted(report.dispatch_count, 'traced dispatch', 'traced dispatches')}${
    shown < report.dispatch_count ? hinted(`; the page has ${shown} in detail`, 'other_dispatches') : ''}`;
  return card('kernels', 'Traced kernels', note, table(['Kernel', 'Limited by', '>Dispatches', '>Cycles each', '>Busy', 'Its time'], rows, report.omitted.kernels, 5));
}
