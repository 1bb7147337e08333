// Lays the page out, and keeps it in step with its address.

/** The sections that the bar at the top leads to where the page has them, each with its word there. @type {Record<string, string>} */
const SECTIONS = {
  timing: 'Kernels',
  kernels: 'Traces',
  verdict: 'Verdict',
  grid: 'Grid',
  timeline: 'Waves',
  listing: 'Listing',
  markers: 'Markers',
  loops: 'Loops',
  phases: 'Phases',
  hotspots: 'Instructions',
  waits: 'Waits',
  occupancy: 'Occupancy',
  counters: 'Counters',
  roofline: 'Roofline',
  samples: 'Samples',
  launches: 'Over time',
  ranges: 'Ranges',
};

class Page {
  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    /** @type {DispatchView | null} */
    this.view = null;
    /** The section that the reader last went to or used. */
    this.section = '';
    this.address = new Address(() => this.place(), (place, isNew) => this.restore(place, isNew));
    /** @type {Router} */
    this.router = {
      go: (section, change) => this.go(section, change),
      showCounters: (index) => this.openCounted(index),
      amend: (section) => this.amend(section),
    };
    const { dispatches } = data.report;
    this.hasProcesses = dispatches.some(({ process }) => process !== dispatches[0].process);
    this.dispatchSlot = el('div');
    /** The place of the kernel on show among the report's counters, or -1. */
    this.counted = -1;
    this.countersSlot = el('div');
    this.countersPicker = this.kernelPicker();
    this.links = el('div.links');
    this.picker = this.dispatchPicker();
    this.bar = this.navigationBar();
    this.layOut();
    listenForKeys(document.body, timelineKeys(() => this.view?.timeline));
  }

  navigationBar() {
    const { dispatches, simulated } = this.data.report;
    return el(
      'nav',
      el('strong', 'wavetap'),
      simulated && el('strong.simulated', 'Simulated'),
      this.links,
      dispatches.length > 1 && this.picker,
      themeButton(() => this.view?.timeline?.redraw()),
    );
  }

  layOut() {
    const { data, bar } = this;
    const { dispatches, kernels, counters, omitted } = data.report;
    const byTime = timingCard(data, (kernel) => this.openKernel(kernel));
    const traced = kernelsCard(data, (index) => this.go('verdict', () => this.open(index, {})));
    const absent = omitted.counters > 0 && el('p.note', hinted(`The counters of ${counted(omitted.counters, 'more kernel')} are left out`, 'more_kernels'));
    const counterSections = el('section.stack', counters.length > 1 && this.countersPicker, this.countersSlot, absent);
    // A table of several kernels' verdicts leads to them. With one verdict there is nothing to choose, and it comes first.
    const lead = (kernels.length > 1 || counters.length > 1) && (byTime ?? traced);
    const main = el(
      'main.stack',
      captureLine(data),
      dispatches.length === 0 && noTraceNote(data.report),
      warningsNotice(data.warnings),
      lead,
      dispatches.length > 0 && this.dispatchSlot,
      counters.length > 0 && having(counterSections, { id: 'counters', 'aria-label': 'Counters' }),
      samplesCard(data),
      ...[traced, byTime].filter((table) => table !== lead),
      launchesCard(data),
      rangesCard(data),
    );
    const units = dispatches.length > 0 && ' Cycles are shader cycles. In the timeline, each engine starts at its first traced wave.';
    document.body.append(bar, main, el('footer.note.small', `Made by ${data.generator}.`, units), tip.element);
    new ResizeObserver(() => this.measureBar()).observe(bar);
  }

  /** The bar wraps in a narrow window, and what is scrolled to must end up below it. */
  measureBar() {
    document.documentElement.style.setProperty('--bar-height', `${this.bar.offsetHeight}px`);
  }

  dispatchPicker() {
    const picker = having(document.createElement('select'), { 'aria-label': 'Dispatch' });
    for (const dispatch of this.data.report.dispatches) {
      const process = this.hasProcesses && dispatch.rank === null ? ` of ${dispatch.process}` : '';
      const marks = [counted(dispatch.cycles, 'cycle'), dispatch.variant, dispatch.disturbed.length > 0 && 'disturbed'];
      picker.append(el('option', `${dispatchName(dispatch)}${process}: ${dispatch.label} (${listed(marks)})`));
    }
    picker.addEventListener('change', () => this.go('', () => this.open(picker.selectedIndex, {})));
    return picker;
  }

  kernelPicker() {
    const picker = having(document.createElement('select'), { 'aria-label': 'Counted kernel' });
    for (const kernel of this.data.report.counters) {
      const marks = [limitedBy(this.data.names, kernel.limiter), kernel.disturbed.length > 0 && 'disturbed'];
      picker.append(el('option', `${kernelLabel(kernel)}: ${listed(marks)}`));
    }
    picker.addEventListener('change', () => this.chooseCounted(picker.selectedIndex));
    return picker;
  }

  /** Shows all that was measured of a kernel. @param {KernelTiming} kernel */
  openKernel({ traced, counted }) {
    const typical = this.data.report.kernels[traced ?? -1]?.typical ?? null;
    this.go(typical === null ? 'counters' : 'verdict', () => {
      if (counted !== null) this.openCounted(counted);
      if (typical !== null) this.open(typical, {});
    });
  }

  /** Shows another kernel's counters, and leaves the window and the keyboard where they are. @param {number} index */
  chooseCounted(index) {
    this.address.go(() => {
      this.section = 'counters';
      this.openCounted(index);
    });
  }

  /** @param {number} index */
  openCounted(index) {
    if (index === this.counted || !this.data.report.counters[index]) return;
    this.counted = index;
    this.countersPicker.selectedIndex = index;
    fill(this.countersSlot, countedKernel(this.data, index, (other) => this.chooseCounted(other)));
    this.listSections();
  }

  /** Shows a dispatch of the report at `place`. @param {number} index @param {Place} place */
  open(index, place) {
    const { data } = this;
    const dispatch = data.report.dispatches[index];
    if (dispatch && index !== this.view?.index) {
      this.view = new DispatchView(data, index, this.router);
      this.picker.selectedIndex = index;
      this.openCounted(this.view.scene.timing?.counted ?? -1);
      fill(this.dispatchSlot, this.view.element);
    }
    this.view?.restore(place);
    const subject = dispatch && `${dispatch.label}, ${dispatchName(dispatch)}`;
    document.title = listed([data.capture.name, subject, 'wavetap'], ' · ');
    this.listSections();
  }

  listSections() {
    const sections = [...document.querySelectorAll('section')].filter(({ id }) => Object.hasOwn(SECTIONS, id));
    fill(this.links, ...sections.map((section) => this.sectionLink(section)));
    this.measureBar();
  }

  /** @param {HTMLElement} section */
  sectionLink(section) {
    const href = fragment({ section: section.id, ...this.subjects() });
    const anchor = having(el('a', SECTIONS[section.id]), { href });
    anchor.addEventListener('click', (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.go(section.id);
    });
    return anchor;
  }

  /** The dispatch and the counted kernel on show. @returns {Place} */
  subjects() {
    const dispatch = this.view?.scene.dispatch;
    return {
      ...(dispatch && { dispatch: String(dispatch.id) }),
      ...(dispatch && this.hasProcesses && { process: dispatch.process }),
      ...(this.data.report.counters.length > 1 && { counters: String(this.counted + 1) }),
    };
  }

  /** @returns {Place} */
  place() {
    return { ...(this.section && { section: this.section }), ...this.subjects(), ...this.view?.place() };
  }

  /** @param {Place} place @param {boolean} isNew Whether the browser has no scroll position for it. */
  restore(place, isNew) {
    const { dispatches, kernels } = this.data.report;
    const named = dispatches.findIndex(({ id, process }) => id === numberIn(place.dispatch) && process === (place.process ?? process));
    const isAbsent = named < 0 && place.dispatch !== undefined;
    // A row or a zoom of another dispatch would mean nothing in this one.
    this.open(named < 0 ? kernels[0]?.typical ?? 0 : named, isAbsent ? {} : place);
    const counted = numberIn(place.counters) - 1;
    this.openCounted(this.data.report.counters[counted] ? counted : this.view?.scene.timing?.counted ?? 0);
    document.getElementById('absent')?.remove();
    if (isAbsent) {
      const notice = el('p.notice', `The link is to dispatch ${place.dispatch}, which this page does not have.`);
      document.querySelector('main')?.prepend(having(notice, { id: 'absent' }));
      this.section = '';
      return;
    }
    this.section = place.section ?? (this.view && (place.row || place.from) ? this.view.workbench : '');
    if (isNew) this.reveal(place.row !== undefined);
  }

  /** Makes `change`, and brings `section` into view. Back undoes both. @param {string} section @param {() => void} [change] */
  go(section, change) {
    this.address.go(() => {
      change?.();
      this.section = section;
      this.reveal(change !== undefined);
    });
  }

  /** @param {string} section */
  amend(section) {
    if (!this.address.isFollowing) this.section = section;
    this.address.amend();
  }

  /** Scrolls to the section, and gives it the keyboard. @param {boolean} withRow Whether the chosen row must show too. */
  reveal(withRow) {
    const section = document.getElementById(this.section);
    if (!section) return;
    section.scrollIntoView();
    having(section, { tabindex: -1 }).focus({ preventScroll: true });
    this.view?.enter(this.section, withRow);
  }
}

/** @param {WavetapReport} report */
function noTraceNote({ counters }) {
  const note = el('p.note', prose(hinted('This run has no thread trace, so the page has no waves or listing', 'missing_trace')));
  if (counters.length === 0) note.append(el('br'), 'It has no counters either, so there is no verdict. They come from: ', el('code.option', recordLine('verdict')));
  return having(note, { id: 'no-trace' });
}

/** The first warning, with the others folded so that they do not push the verdict off the screen. @param {string[]} warnings */
function warningsNotice(warnings) {
  const [first, ...rest] = warnings.map((warning) => el('span', el('strong', 'Warning: '), prose(warning)));
  if (!first) return null;
  const notice = rest.length === 0
    ? el('p.notice', first)
    : el('details.notice', el('summary', first, ' ', el('span.more', `(${counted(rest.length, 'more warning')})`)), ...rest.map((warning) => el('p', warning)));
  return having(notice, { id: 'warnings' });
}

/** Where the page's data came from, which tells it from other pages of the same kernel. @param {Data} data */
function captureLine({ capture: { name, started_seconds }, report: { run } }) {
  const started = started_seconds !== null && `recorded ${new Date(1000 * started_seconds).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
  const line = el('p.note', name && el('strong', name), name && ' ', listed([run && `run ${run}`, started]));
  return line.textContent !== '' && having(line, { id: 'capture' });
}

/** @param {() => void} repaint Draws the canvases again. */
function themeButton(repaint) {
  const preference = matchMedia('(prefers-color-scheme: dark)');
  const toggle = button('', () => apply(document.documentElement.dataset.theme !== 'dark'));
  /** @param {boolean} isDark */
  function apply(isDark) {
    document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
    fill(toggle, isDark ? 'Light theme' : 'Dark theme');
    repaint();
  }
  preference.addEventListener('change', () => apply(preference.matches));
  apply(preference.matches);
  return having(toggle, { id: 'theme' });
}

function main() {
  /** @type {Data} */
  const data = JSON.parse(document.getElementById('data')?.textContent ?? '');
  Object.assign(hints, data.hints);
  for (const list of /** @type {const} */ (['timing', 'kernels', 'dispatches', 'counters', 'samples'])) {
    data.report[list].forEach((row, i) => (row.label = data.labels[list][i]));
  }
  new Page(data).address.follow();
}

main();
