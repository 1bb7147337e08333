// What traces and counters show alike: a kernel's title, its verdict, and how near each unit is to its limit.

/** Limiters are coloured as the states of the timeline that they belong to. @type {Record<string, string>} */
const LIMITER_COLOURS = {
  memory_bandwidth: 'memory',
  memory_pipe: 'stall',
  memory_latency: 'wait',
  lds: 'lds',
  matrix: 'matrix',
  vector_alu: 'vector',
  synchronisation: 'barrier',
  small_grid: 'barrier',
  imbalance: 'barrier',
};

/** @param {string | null} limiter */
const limiterColour = (limiter) => LIMITER_COLOURS[limiter ?? ''] ?? 'scalar';

/** @param {Names} names @param {string | null} limiter */
const limitedBy = (names, limiter) => (limiter === null || limiter === 'unknown' ? 'no verdict' : `limited by ${names.limiters[limiter]}`);

/** A cell of a column that is headed "Limited by". @param {Names} names @param {string | null} limiter */
const limiterLabel = (names, limiter) => limiter !== null && limiter !== 'unknown' && swatch(limiterColour(limiter), names.limiters[limiter]);

/** @param {{label: string, variant: string | null}} kernel */
const kernelLabel = ({ label, variant }) => (variant === null ? label : `${label} (${variant})`);

/** @param {Names} names @param {string | null} name @param {Marks & {label: string}} kernel @param {string} note @param {string} shape */
function kernelTitle(names, name, { label, variant, disturbed }, note, shape) {
  const words = listed([shape, variant !== null && !shape.includes(variant) && variant]);
  const isShortened = name !== null && label !== name;
  const below = isShortened
    ? el('details.small', el('summary.note', words, words && ' · ', el('span.more', 'full name')), el('code', name))
    : el('div.note.small', words);
  return el('div', el('h1', label, ' ', el('span.note', note)), below, disturbedNote(names, disturbed));
}

/** A kernel's part in a run of which every launch was timed. @param {WavetapReport} report @param {KernelTiming | undefined} timing */
function shareOfRun({ timing_total }, timing) {
  return timing_total.every_launch && timing_total.kernels > 1 && typeof timing?.percent === 'number'
    && `${percent(timing.percent, 100)} of the run's GPU time, in ${counted(timing.launches, 'launch', 'launches')}`;
}

/** The counters' verdict is one sentence, whose first clause names the limiter. @param {KernelCounters} kernel */
function countedVerdict({ verdict }) {
  const [, title, reason] = verdict.match(/^(.*?)(?:[:.] (.*)|\.?)$/s) ?? [];
  return { title, reason: capitalised(reason ?? '') };
}

/** The first findings of a kernel's counters, without evidence that its verdict gives. @param {KernelCounters} kernel */
function countedFindings({ findings, verdict }, most = Infinity) {
  const items = findings.slice(0, most).map(({ title, evidence, advice }) => (
    el('li', el('div', el('h3', title), el('p', !verdict.includes(evidence) && `${capitalised(evidence)}. `, el('span.note', advice))))));
  return items.length > 0 && el('ol.findings', ...items);
}

/** @param {string | null} limiter @param {string} title @param {...Child} rest */
function verdictBox(limiter, title, ...rest) {
  return el('div.verdict', el(`i.${limiter === null || limiter === 'unknown' ? 'idle' : limiterColour(limiter)}`), el('div', el('h2', title), ...rest));
}

/** A row with a bar that is full at 100%. @param {string} name @param {string} colour @param {number} share @param {Child} note */
function gauge(name, colour, share, note) {
  return el('li', el('span', name), el('strong.number', percent(share, 100)), el('span.meter.full', share > 0 && sized(`i.${colour}`, 'width', share / 100)), el('span.note.small', note));
}

/** A percentage, with a bar that is full at `most`. @param {number} share @param {number} most @param {string} colour */
function shareBar(share, most, colour) {
  return el('div.share', el('span.number', percent(share, 100)), el('span.meter', sized(`i.${colour}`, 'width', share / most)));
}

/** A row of a `dl.facts`. @param {string} name @param {string} value @param {Child} meaning */
const fact = (name, value, meaning) => el('div', el('dt', name), el('dd.number', el('strong', value)), el('dd.note', meaning));

/** The part of an axis that its last label needs. */
const LAST_LABEL = 0.1;

/** The ticks below a chart that runs from `from` to `to`. @param {number} from @param {number} to @param {(value: number) => string} say */
function axis(from, to, say) {
  const step = roundStep((to - from) / 6);
  const ticks = [];
  // A zoomed axis counts from its first tick, since three digits could not tell its times apart.
  const first = Math.ceil(from / step) * step;
  for (let i = 0; first + i * step < to - LAST_LABEL * (to - from); i++) {
    const label = i === 0 || first === 0 ? say(first + i * step) : `+${say(i * step)}`;
    ticks.push(fill(sized('span', 'left', (first + i * step - from) / (to - from)), label));
  }
  return el('div.axis', ...ticks);
}
