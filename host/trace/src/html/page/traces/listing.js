// The annotated listing. Only the lines in view have elements, so its length costs nothing.

const LINE_HEIGHT = 21;
/** Shares of the time below this are not printed. */
const LEAST_SHARE = 0.0005;

/** @typedef {{row: number} | {kind: 'function' | 'source' | 'gap', label: string, text?: string | null, hint?: string}} ListingLine */

/** The rows, each after the headings that it starts. @param {Trace} trace @param {string | null} kernel */
function listingLines({ rows, listing }, kernel) {
  const [functions, gaps] = [new Map(listing.functions), new Map(listing.gaps)];
  /** @type {ListingLine[]} */
  const lines = [];
  let source = null;
  for (let row = 0; row <= rows.length; row++) {
    const [gap, name, own] = [gaps.get(row), functions.get(row), rows[row]?.source ?? null];
    if (gap) lines.push({ kind: 'gap', label: `⋯ ${counted(gap, 'cheaper instruction')} left out` });
    if (name && (row > 0 || name !== kernel)) lines.push({ kind: 'function', label: shortName(name), hint: name });
    if (own !== null && own !== source) {
      const [path, text] = listing.sources[(source = own)];
      lines.push({ kind: 'source', label: fileAndLine(path), text, hint: path });
    }
    if (row < rows.length) lines.push({ row });
  }
  return lines;
}

class Listing {
  /** @param {Scene} scene @param {Timeline | null} timeline */
  constructor(scene, timeline) {
    this.scene = scene;
    this.timeline = timeline;
    this.rows = scene.trace.rows;
    this.lines = listingLines(scene.trace, scene.dispatch.kernel);
    this.lineOfRow = this.lines.flatMap((line, i) => ('row' in line ? [i] : []));
    this.most = this.rows.reduce((most, row) => Math.max(most, row.exposed), 1);
    this.chosen = -1;
    /** The first line that has an element. */
    this.first = -1;

    this.window = el('div.window');
    const content = el('div', this.window);
    content.style.height = `${this.lines.length * LINE_HEIGHT}px`;
    this.scroller = having(el('div.lines', content), { tabindex: 0, role: 'listbox', 'aria-label': 'Instructions' });
    this.scroller.style.setProperty('--line-height', `${LINE_HEIGHT}px`);
    this.scroller.addEventListener('scroll', () => this.draw());
    this.inspector = el('aside.inspector');
    this.element = this.card();
    this.listen();
    new ResizeObserver(() => this.draw()).observe(this.scroller);
  }

  card() {
    const search = having(document.createElement('input'), { type: 'search', placeholder: 'Find text or address', 'aria-label': 'Find in the listing' });
    const find = (/** @type {number} */ from) => search.setAttribute('aria-invalid', String(!this.find(search.value, from)));
    search.addEventListener('input', () => find(Math.max(this.chosen, 0)));
    listenForKeys(search, { Enter: () => find(this.chosen + 1) });
    const head = el('div.line.heads', ...['Address', 'Runs', 'Delay', 'Busy', 'Exposed', 'Cause', 'Instruction'].map((name) => el('span', name)));
    const absent = this.scene.trace.listing.gaps.reduce((sum, [, count]) => sum + count, 0);
    const cut = absent > 0 && el('p.notice', hinted(`To keep the page small, the ${whole(absent)} cheapest instructions are left out`, 'whole_listing'));
    const note = el('div.spread', el('span', 'every instruction that ran; delay is the mean cycles that it held a wave up'), search);
    return card('listing', 'Listing', note, cut, el('div.beside', el('div.code', head, this.scroller), this.inspector));
  }

  listen() {
    const rowUnder = (/** @type {Event} */ event) => /** @type {Element} */ (event.target).closest('[data-row]')?.getAttribute('data-row');
    this.scroller.addEventListener('click', (event) => {
      const row = rowUnder(event);
      if (row) this.pick(Number(row));
    });
    this.scroller.addEventListener('dblclick', () => this.timeline?.zoomToMark(TYPICAL));
    const move = (/** @type {number} */ by) => () => this.pick(clamp(this.chosen + by, 0, this.rows.length - 1));
    listenForKeys(this.scroller, {
      ArrowDown: move(1),
      ArrowUp: move(-1),
      PageDown: move(12),
      PageUp: move(-12),
      Home: move(-Infinity),
      End: move(Infinity),
      Enter: () => this.timeline?.zoomToMark(TYPICAL),
    });
  }

  /** Picks the first row from `from` on that has this address or text. @param {string} typed @param {number} from */
  find(typed, from) {
    const wanted = typed.trim().toLowerCase();
    if (!wanted) return true;
    const { sources } = this.scene.trace.listing;
    const has = (/** @type {Row} */ row) => `${row.text} ${row.source === null ? '' : sources[row.source].join(' ')}`.toLowerCase().includes(wanted);
    const later = this.rows.findIndex((row, i) => i >= from && has(row));
    const row = [this.scene.trace.rowAt(Number(wanted.replaceAll(',', ''))), later, this.rows.findIndex(has)].find((row) => row >= 0);
    if (row !== undefined) this.pick(row);
    return row !== undefined;
  }

  /** Chooses a row for the reader, and tells the timeline. @param {number} row */
  pick(row) {
    this.timeline?.markRow(row);
    this.choose(row);
  }

  /** Chooses a row, or with -1 none, and brings it into view. @param {number} row */
  choose(row) {
    this.chosen = row;
    this.scroller.setAttribute('aria-activedescendant', row < 0 ? '' : `row-${row}`);
    fill(this.inspector, ...inspect(this.scene, row, this.timeline));
    this.scrollToChosen();
    this.scene.changed();
  }

  scrollToChosen() {
    const { scroller, chosen: row } = this;
    const [top, room] = [this.lineOfRow[row] * LINE_HEIGHT, scroller.clientHeight - LINE_HEIGHT];
    if (row >= 0) {
      const least = clamp(scroller.scrollTop, top - room, top);
      scroller.scrollTop = Math.abs(least - scroller.scrollTop) > 3 * LINE_HEIGHT ? LINE_HEIGHT * Math.round((top - room / 2) / LINE_HEIGHT) : least;
    }
    this.draw();
  }

  /** Takes the keyboard, and scrolls the page no more than it takes to show the chosen row. */
  enter() {
    this.scroller.focus({ preventScroll: true });
    this.scrollToChosen();
    document.getElementById(`row-${this.chosen}`)?.scrollIntoView({ block: 'nearest' });
  }

  draw() {
    const first = Math.max(Math.floor(this.scroller.scrollTop / LINE_HEIGHT) - 8, 0);
    const lines = this.lines.slice(first, first + Math.ceil(this.scroller.clientHeight / LINE_HEIGHT) + 16);
    // Elements that stay in view are kept, or the second click of two would land on a new one.
    if (first !== this.first || lines.length !== this.window.childElementCount) {
      this.first = first;
      this.window.style.top = `${first * LINE_HEIGHT}px`;
      fill(this.window, ...lines.map((line) => ('row' in line ? this.rowElement(line.row)
        : having(el(`div.line.heading.${line.kind}`, el('span', el('b', line.label), ' ', line.text)), { title: line.hint ?? '' }))));
    }
    for (const element of this.window.querySelectorAll('[data-row]')) {
      element.setAttribute('aria-selected', String(element.id === `row-${this.chosen}`));
    }
  }

  /** @param {number} index */
  rowElement(index) {
    const { address, text, depth, runs, busy, exposed, waited, cause, target } = this.rows[index];
    const all = this.scene.dispatch.time.cycles;
    const visible = (/** @type {number} */ cycles) => cycles >= all * LEAST_SHARE && percent(cycles, all);
    const cells = [
      el('span', String(address)),
      el('span', runs > 0 && whole(runs)),
      el('span', waited >= runs / 2 && runs > 0 && whole(waited / runs)),
      el('span', visible(busy)),
      el('span.heat', visible(exposed) && sized(`i.${causeColour(cause)}`, 'width', exposed / this.most), el('span', visible(exposed))),
      el('span', visible(exposed) && cause && this.scene.names.causes[cause]),
      el('span', ...Array.from({ length: Math.min(depth, 8) }, () => el('i.nest')), el('b', mnemonic(text)), text.slice(mnemonic(text).length), target !== null && `  → ${target}`),
    ];
    return having(el('div.line', ...cells), { id: `row-${index}`, role: 'option', 'data-row': index });
  }
}
