// The sections of one traced dispatch. It joins the listing to the timeline.

/** The part of an instruction's cycles that its typical run and all shorter ones have. */
const TYPICAL = 0.5;

class DispatchView {
  /** @param {Data} data @param {number} index @param {Router} router */
  constructor({ names, report, details }, index, router) {
    const trace = new Trace(details[index]);
    const dispatch = report.dispatches[index];
    this.index = index;
    /** @type {Scene} */
    this.scene = {
      names,
      dispatch,
      trace,
      visit: (row) => router.go(this.workbench, () => this.visit(row)),
      changed: () => router.amend(this.workbench),
    };
    /** @type {Timeline | null} */
    this.timeline = trace.waves.length > 0 ? new Timeline(this.scene, (row) => this.listing?.choose(row)) : null;
    /** @type {Listing | null} */
    this.listing = trace.rows.length > 0 ? new Listing(this.scene, this.timeline) : null;
    this.element = this.sections(details[index]);
  }

  /** The section at the top of the timeline and the listing, which are used together. */
  get workbench() {
    return this.timeline ? 'timeline' : 'listing';
  }

  /** @param {Detail} detail */
  sections(detail) {
    const { scene, timeline, listing } = this;
    const advice = 'No wave ran on a traced compute unit. Trace another (--att-target-cu), or more engines.';
    const rankings = [hotspotsCard, sourceLinesCard, waitsCard, barriersCard, simdsCard, traceCountersCard, regionsCard];
    return el(
      'div.stack',
      dispatchTitle(scene, detail.shape),
      healthStrip(scene),
      scene.dispatch.time.cycles > 0 ? el('div.cards', findingsCard(scene), timeCard(scene)) : el('p.notice', advice),
      timeline?.element ?? (listing && el('p.notice', 'There is no timeline, which needs the raw traces (.att files).')),
      listing?.element ?? (timeline && el('p.notice', hinted('There is no listing, as no instruction has an address', 'missing_code'))),
      loopsCard(scene),
      occupancyCard(scene),
      el('div.cards', ...rankings.map((make) => make(scene))),
    );
  }

  /** @param {number} row */
  visit(row) {
    this.listing?.pick(row);
    this.timeline?.zoomToMark(TYPICAL);
  }

  /** The chosen row and run, and the zoom. @returns {Place} */
  place() {
    const { trace } = this.scene;
    const row = trace.rows[this.listing?.chosen ?? -1];
    /** @type {Place} */
    const place = {};
    if (row) place.row = String(row.address);
    if (row && row.object !== trace.rows[0].object) place.object = String(row.object);
    return { ...place, ...this.timeline?.place() };
  }

  /** Shows `place`. Without a row or a zoom, that is a typical run of the costliest instruction. @param {Place} place */
  restore(place) {
    const { trace, dispatch } = this.scene;
    const [hottest] = dispatch.hotspots;
    const isZoomed = numberIn(place.from) < numberIn(place.to);
    let row = trace.rowAt(numberIn(place.row), place.object ? numberIn(place.object) : undefined);
    const isUsual = row < 0 && !isZoomed;
    if (isUsual && hottest) row = trace.rowAt(hottest.address, hottest.code_object);
    this.timeline?.setView(0, Infinity);
    this.listing?.pick(row);
    // Whole, a long loop is a blur, and the overview shows that already.
    const iteration = dispatch.loops[0]?.iteration_cycles.mean;
    if (isZoomed) this.timeline?.restore(place);
    else if (!isUsual) this.timeline?.zoomToMark(TYPICAL);
    else if (iteration) this.timeline?.zoomToMark(TYPICAL, 2 * iteration);
  }

  /** Gives the keyboard to the timeline or the listing, if `section` is one. @param {string} section @param {boolean} withRow */
  enter(section, withRow) {
    if (section !== 'timeline' && section !== 'listing') return;
    if (this.listing && (withRow || section === 'listing')) this.listing.enter();
    else this.timeline?.canvas.focus({ preventScroll: true });
  }
}

/** The words that tell a dispatch from the others of the page. @param {Dispatch} dispatch */
function dispatchName({ id, rank }) {
  return `dispatch ${id}${rank === null ? '' : ` of rank ${rank}`}`;
}

/** @param {Scene} scene @param {string} shape */
function dispatchTitle({ names, dispatch }, shape) {
  const short = shortName(dispatch.kernel);
  const full = dispatch.kernel && short !== dispatch.kernel && el('details', el('summary.note.small', 'Full name'), el('code', dispatch.kernel));
  const heading = el('h1', short, ' ', el('span.note', `${dispatch.gpu}, ${dispatchName(dispatch)}`));
  return having(el('div', heading, rowMarks(names, dispatch), el('div.note.small.shape', shape), full), { id: 'dispatch' });
}
