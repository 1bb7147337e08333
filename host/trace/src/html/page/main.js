// Lays the page out, and joins the listing to the timeline.

/** The timeline on show, which a change of theme must repaint. @type {Timeline | null} */
let shownTimeline = null;

/** @param {Data} data @param {number} index @param {HTMLElement} into */
function showDispatch({ names, report, details }, index, into) {
  const [dispatch, trace] = [report.dispatches[index], new Trace(details[index])];
  /** @type {Scene} */
  const scene = { names, dispatch, trace, visit };
  const timeline = trace.waves.length > 0 ? new Timeline(scene, (row) => listing?.choose(row)) : null;
  const listing = trace.rows.length > 0 ? new Listing(scene, timeline) : null;
  shownTimeline = timeline;

  /** @param {number} row */
  function visit(row) {
    listing?.pick(row);
    timeline?.zoomToMark(0.5);
    (timeline ?? listing)?.element.scrollIntoView();
    listing?.scroller.focus({ preventScroll: true });
  }

  const advice = 'No wave ran on a traced compute unit. Trace another (--att-target-cu), or more engines.';
  const rankings = [hotspotsCard, sourceLinesCard, waitsCard, barriersCard, simdsCard, traceCountersCard, regionsCard];
  fill(
    into,
    dispatchTitle(scene, details[index].shape),
    healthStrip(scene),
    dispatch.time.cycles > 0 ? el('div.cards', findingsCard(scene), timeCard(scene)) : el('p.notice', advice),
    timeline?.element ?? (listing && el('p.notice', 'There is no timeline, which needs the raw traces (.att files).')),
    listing?.element ?? (timeline && el('p.notice', hinted('There is no listing, as no instruction has an address', 'missing_code'))),
    loopsCard(scene),
    occupancyCard(scene),
    el('div.cards', ...rankings.map((make) => make(scene))),
  );
  const [hottest] = dispatch.hotspots;
  listing?.pick(hottest ? trace.rowAt(hottest.address, hottest.code_object) : -1);
  // Whole, a long loop is a blur, and the overview shows that already.
  const iteration = dispatch.loops[0]?.iteration_cycles.mean;
  if (iteration) timeline?.zoomToMark(0.5, 2 * iteration);
}

/** @param {Dispatch} dispatch */
function dispatchName({ id, rank }) {
  return `dispatch ${id}${rank === null ? '' : ` of rank ${rank}`}`;
}

/** @param {Scene} scene @param {string} shape */
function dispatchTitle({ names, dispatch }, shape) {
  const short = shortName(dispatch.kernel);
  document.title = `${short} · wavetap`;
  const full = dispatch.kernel && short !== dispatch.kernel && el('details', el('summary.note.small', 'Full name'), el('code', dispatch.kernel));
  const heading = el('h1', short, ' ', el('span.note', `${dispatch.gpu}, ${dispatchName(dispatch)}`));
  return el('div', heading, rowMarks(names, dispatch), el('div.note.small.shape', shape), full);
}

function themeButton() {
  const preference = matchMedia('(prefers-color-scheme: dark)');
  const toggle = button('', () => apply(document.documentElement.dataset.theme !== 'dark'));
  /** @param {boolean} isDark */
  function apply(isDark) {
    document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
    fill(toggle, isDark ? 'Light theme' : 'Dark theme');
    shownTimeline?.redraw();
  }
  preference.addEventListener('change', () => apply(preference.matches));
  apply(preference.matches);
  return having(toggle, { id: 'theme' });
}

function main() {
  /** @type {Data} */
  const data = JSON.parse(document.getElementById('data')?.textContent ?? '');
  Object.assign(hints, data.hints);
  const { dispatches, warnings, simulated } = data.report;
  const [body, links] = [el('div.stack'), el('div.links')];
  const picker = having(document.createElement('select'), { 'aria-label': 'Dispatch' });
  const hasProcesses = dispatches.some(({ process }) => process !== dispatches[0].process);
  for (const dispatch of dispatches) {
    const process = hasProcesses && dispatch.rank === null ? ` of ${dispatch.process}` : '';
    const mark = dispatch.disturbed.length > 0 ? ' (disturbed)' : '';
    picker.append(el('option', `${dispatchName(dispatch)}${process}: ${shortName(dispatch.kernel, 40)}${mark}`));
  }
  picker.addEventListener('change', () => open(picker.selectedIndex));

  /** @param {number} index */
  function open(index) {
    picker.selectedIndex = index;
    if (dispatches[index]) showDispatch(data, index, body);
    const present = ['kernels', 'findings', 'timeline', 'listing', 'loops', 'occupancy', 'waits', 'counters'].flatMap((id) => document.getElementById(id) ?? []);
    fill(links, ...present.map((section) => having(el('a', section.getAttribute('aria-label')), { href: `#${section.id}` })));
  }

  const notices = warnings.length > 0 && el('ul.notice', ...warnings.map((warning) => el('li', el('strong', 'Warning: '), warning)));
  document.body.append(
    el('nav', el('strong', 'wavetap'), simulated && el('strong.simulated', 'Simulated'), links, dispatches.length > 1 && picker, themeButton()),
    el('main.stack', notices, kernelsCard(data, open), dispatches.length > 0 && body, countersCard(data)),
    el('footer.note.small', `Made by ${data.generator}. Times are shader cycles. In the timeline, each engine starts at its first traced wave.`),
  );
  open(data.report.kernels[0]?.typical ?? 0);
}

main();
