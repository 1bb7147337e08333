// The counted kernels' rates of arithmetic over their operations for each byte, under the GPU's peaks.

const PLOT = { width: 600, height: 290, left: 68, right: 132, top: 10, bottom: 38 };
/** The roofs that are drawn at most. More could not be told apart. */
const MAX_ROOFS = 4;
const MAX_TICKS = 6;
/** The factor by which the scales pass what they show. */
const MARGIN = 1.6;
/** The height of a line of labels. */
const LABEL_HEIGHT = 13;

/** @typedef {{index: number, kernel: KernelCounters, kind: string, perByte: number, rate: number, operations: Operations}} Point */

/** The kind of a kernel's arithmetic that is nearest to its peak, if it has a place on a roofline.
 * @param {KernelCounters} kernel @param {number} index @returns {Point[]} */
function pointOf(kernel, index) {
  const nearness = (/** @type {Operations} */ { per_second, peak }) => (peak ? (per_second ?? 0) / peak.per_second : 0);
  const placed = kernel.operations.filter(({ per_second, per_byte }) => per_second && per_byte);
  const [operations] = placed.sort((a, b) => nearness(b) - nearness(a));
  if (!operations) return [];
  const kind = `${operations.unit} ${operations.number_type}`;
  return [{ index, kernel, kind, perByte: operations.per_byte ?? 0, rate: operations.per_second ?? 0, operations }];
}

/** A logarithmic scale around `values`, laid from the pixel `from` to `to`, with ticks at decades.
 * @param {number[]} values @param {number} from @param {number} to */
function logScale(values, from, to) {
  const [least, most] = [Math.min(...values) / MARGIN, Math.max(...values) * MARGIN];
  const [low, high] = [Math.log10(least), Math.log10(most)];
  const decades = Array.from({ length: Math.floor(high) - Math.ceil(low) + 1 }, (_, i) => 10 ** (Math.ceil(low) + i));
  return {
    least,
    most,
    ticks: decades.filter((_, i) => i % Math.ceil(decades.length / MAX_TICKS) === 0),
    place: (/** @type {number} */ value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from),
  };
}

/** @typedef {ReturnType<typeof logScale>} LogScale */

/** @param {LogScale} x @param {LogScale} y */
function rooflineAxes(x, y) {
  const [left, right, top, bottom] = [x.place(x.least), x.place(x.most), y.place(y.most), y.place(y.least)];
  return [
    svg('rect.rule', { x: left, y: top, width: right - left, height: bottom - top }),
    ...x.ticks.flatMap((tick) => [
      svg('line.rule', { x1: x.place(tick), x2: x.place(tick), y1: top, y2: bottom }),
      svg('text', { x: x.place(tick), y: bottom + 15, 'text-anchor': 'middle' }, figure(tick)),
    ]),
    ...y.ticks.flatMap((tick) => [
      svg('line.rule', { x1: left, x2: right, y1: y.place(tick), y2: y.place(tick) }),
      svg('text', { x: left - 6, y: y.place(tick) + 4, 'text-anchor': 'end' }, perSecond(tick, 'OP')),
    ]),
    svg('text', { x: (left + right) / 2, y: bottom + 33, 'text-anchor': 'middle' }, 'operations for each byte to or from memory'),
  ];
}

/** The slope of the memory, and a level line for each kind of arithmetic.
 * @param {LogScale} x @param {LogScale} y @param {number} bandwidth @param {[string, number][]} roofs Highest first. */
function roofLines(x, y, bandwidth, roofs) {
  const corner = (/** @type {number} */ rate) => ({ x: x.place(rate / bandwidth), y: y.place(rate) });
  const foot = corner(Math.max(y.least, x.least * bandwidth));
  const ridge = corner(roofs[0][1]);
  const angle = (Math.atan2(ridge.y - foot.y, ridge.x - foot.x) * 180) / Math.PI;
  const slope = [
    svg('line.roof', { x1: foot.x, y1: foot.y, x2: ridge.x, y2: ridge.y }),
    svg('text.label', { x: 26, y: -13, transform: `translate(${foot.x} ${foot.y}) rotate(${angle})` }, `memory ${perSecond(bandwidth, 'B')}`),
  ];
  // Labels stand beside their lines, and each moves down as far as the one above needs.
  const right = x.place(x.most);
  let free = -Infinity;
  const levels = roofs.flatMap(([kind, rate]) => {
    const from = corner(rate);
    const middle = Math.max(from.y, free);
    free = middle + LABEL_HEIGHT;
    return [
      svg('line.roof', { x1: from.x, y1: from.y, x2: right, y2: from.y }),
      svg('line.leader', { x1: right, y1: from.y, x2: right + 8, y2: middle }),
      svg('text.label', { x: right + 10, y: middle + 4 }, `${kind} ${perSecond(rate, 'OP')}`),
    ];
  });
  return [...slope, ...levels];
}

/** The peak of each of the points' first kinds, highest first. A peak moves with the clock, so it is that of the kind's first point.
 * @param {Point[]} points @returns {[string, number][]} */
function roofsOf(points) {
  /** @type {Map<string, number>} */
  const roofs = new Map();
  for (const { kind, operations: { peak } } of points) {
    if (peak && !roofs.has(kind)) roofs.set(kind, peak.per_second);
  }
  return [...roofs].slice(0, MAX_ROOFS).sort(([, a], [, b]) => b - a);
}

/** The reason why a kernel has no point. @param {KernelCounters} kernel */
function whyNoPoint({ operations, figures }) {
  if (operations.length === 0) return 'no arithmetic of a known type was counted';
  if (!figures.read_bytes || !figures.written_bytes) return 'its bytes to and from memory are not known';
  return operations.some(({ per_second }) => per_second) ? 'it moves no bytes, or its peaks are not known' : 'its duration is not known';
}

/** @param {Names} names @param {KernelCounters[]} kernels @param {number} chosen @param {(index: number) => void} choose */
function rooflineCard(names, kernels, chosen, choose) {
  const { gpu, units } = kernels[chosen];
  const bandwidth = units.find(({ unit }) => unit === 'memory')?.peak?.per_second;
  const onThisGpu = kernels.flatMap(pointOf).filter(({ kernel }) => (
    kernel.gpu?.product === gpu?.product && kernel.gpu?.compute_units === gpu?.compute_units));
  const own = onThisGpu.filter(({ index }) => index === chosen);
  const others = onThisGpu.filter(({ index }) => index !== chosen);
  const roofs = roofsOf([...own, ...others]);
  const noPoint = `This kernel has no point, since ${whyNoPoint(kernels[chosen])}.`;
  if (!bandwidth || roofs.length === 0) return units.length > 0 && card('no-roofline', 'Roofline', null, el('p.note', noPoint));

  const peaks = roofs.map(([, rate]) => rate);
  const ridges = peaks.flatMap((rate) => [rate / bandwidth / 10, (3 * rate) / bandwidth]);
  const x = logScale([...onThisGpu.map(({ perByte }) => perByte), ...ridges], PLOT.left, PLOT.width - PLOT.right);
  const y = logScale([...onThisGpu.map(({ rate }) => rate), peaks[0], Math.min(...peaks) / 10], PLOT.height - PLOT.bottom, PLOT.top);
  const dots = [...others, ...own].map(({ index, kernel, kind, perByte, rate }) => {
    const classes = `circle.dot.${limiterColour(kernel.limiter)}${index === chosen ? '.chosen' : ''}`;
    const dot = svg(classes, { cx: x.place(perByte), cy: y.place(rate), r: index === chosen ? 6 : 3.5 });
    dot.addEventListener('click', () => choose(index));
    const lines = [kernelLabel(kernel), `${kind}: ${perSecond(rate, 'OP')}, ${figure(perByte)} for each byte`, limitedBy(names, kernel.limiter)];
    return tip.attach(dot, () => lines);
  });
  const frame = { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: 'img', 'aria-label': `Roofline of ${counted(dots.length, 'kernel')}` };
  const plot = svg('svg.roofline', frame, ...rooflineAxes(x, y), ...roofLines(x, y, bandwidth, roofs), ...dots);
  const limiters = new Set(onThisGpu.map(({ kernel }) => kernel.limiter));
  const legend = el('div.legend.note', ...[...limiters].map((limiter) => swatch(limiterColour(limiter), limitedBy(names, limiter))));
  const caveat = listed([
    own.length === 0 && noPoint,
    "A point is a kernel's kind of arithmetic that is nearest its peak.",
    onThisGpu.some(({ operations }) => operations.may_be_packed) && 'With packed instructions, it may truly lie up to twice as high and as far right.',
  ], ' ');
  const note = dots.length > 1 && `${counted(dots.length, 'kernel')}; click one to see it`;
  return card('roofline', 'Roofline', note, plot, legend, el('p.note.small', caveat));
}
