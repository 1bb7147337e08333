// Lays the page out, and keeps it in step with its address.

/** The sections that the bar at the top leads to, where the page has them. */
const SECTIONS = ['kernels', 'findings', 'timeline', 'listing', 'loops', 'occupancy', 'waits', 'counters'];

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
      amend: (section) => this.amend(section),
    };
    const { dispatches } = data.report;
    this.hasProcesses = dispatches.some(({ process }) => process !== dispatches[0].process);
    this.dispatchSlot = el('div');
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
    const { dispatches, warnings } = data.report;
    const main = el(
      'main.stack',
      captureLine(data),
      warnings.length > 0 && el('ul.notice', ...warnings.map((warning) => el('li', el('strong', 'Warning: '), warning))),
      dispatches.length === 0 && having(el('p.notice', hinted('This run has no thread trace, so the page has no waves or listing', 'missing_trace')), { id: 'no-trace' }),
      kernelsCard(data, (index) => this.go('dispatch', () => this.open(index, {}))),
      dispatches.length > 0 && this.dispatchSlot,
      countersCard(data),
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
      picker.append(el('option', `${dispatchName(dispatch)}${process}: ${shortName(dispatch.kernel, 40)} (${listed(marks)})`));
    }
    picker.addEventListener('change', () => this.go('', () => this.open(picker.selectedIndex, {})));
    return picker;
  }

  /** Shows a dispatch of the report at `place`. @param {number} index @param {Place} place */
  open(index, place) {
    const { data } = this;
    const dispatch = data.report.dispatches[index];
    if (dispatch && index !== this.view?.index) {
      this.view = new DispatchView(data, index, this.router);
      this.picker.selectedIndex = index;
      fill(this.dispatchSlot, this.view.element);
    }
    this.view?.restore(place);
    const subject = dispatch && `${shortName(dispatch.kernel, 40)}, ${dispatchName(dispatch)}`;
    document.title = listed([data.capture.name, subject, 'wavetap'], ' · ');
    const sections = SECTIONS.flatMap((id) => document.getElementById(id) ?? []);
    fill(this.links, ...sections.map((section) => this.sectionLink(section)));
    this.measureBar();
  }

  /** @param {HTMLElement} section */
  sectionLink(section) {
    const href = fragment({ section: section.id, ...this.dispatchPlace() });
    const anchor = having(el('a', section.getAttribute('aria-label')), { href });
    anchor.addEventListener('click', (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.go(section.id);
    });
    return anchor;
  }

  /** @returns {Place} */
  dispatchPlace() {
    if (!this.view) return {};
    const { id, process } = this.view.scene.dispatch;
    return { dispatch: String(id), ...(this.hasProcesses && { process }) };
  }

  /** @returns {Place} */
  place() {
    return { ...(this.section && { section: this.section }), ...this.dispatchPlace(), ...this.view?.place() };
  }

  /** @param {Place} place @param {boolean} isNew Whether the browser has no scroll position for it. */
  restore(place, isNew) {
    const { dispatches, kernels } = this.data.report;
    const named = dispatches.findIndex(({ id, process }) => id === numberIn(place.dispatch) && process === (place.process ?? process));
    const isAbsent = named < 0 && place.dispatch !== undefined;
    // A row or a zoom of another dispatch would mean nothing in this one.
    this.open(named < 0 ? kernels[0]?.typical ?? 0 : named, isAbsent ? {} : place);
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
  new Page(data).address.follow();
}

main();
