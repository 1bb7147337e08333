// The sections of one traced dispatch. It joins the listing to the timeline.

/** The part of an instruction's cycles that its typical run and all shorter ones have. */
const TYPICAL = 0.5;

class DispatchView {
  /** @param {Data} data @param {number} index @param {Router} router */
  constructor({ names, report, details }, index, router) {
    const dispatch = report.dispatches[index];
    const trace = new Trace(details[index], dispatch.grid?.unit);
    const timing = timingOf(report, dispatch);
    this.index = index;
    /** @type {Scene} */
    this.scene = {
      names,
      dispatch,
      timing,
      counters: report.counters[timing?.counted ?? -1],
      trace,
      visit: (row) => router.go(this.workbench, () => this.visit(row)),
      changed: () => router.amend(this.workbench),
    };
    /** @type {Timeline | null} */
    this.timeline = trace.waves.length > 0 ? new Timeline(this.scene, (row) => this.listing?.choose(row)) : null;
    /** @type {Listing | null} */
    this.listing = trace.rows.length > 0 ? new Listing(this.scene, this.timeline) : null;
    this.element = this.sections(report, details[index], router);
  }

  /** The section at the top of the timeline and the listing, which are used together. */
  get workbench() {
    return this.timeline ? 'timeline' : 'listing';
  }

  /** @param {WavetapReport} report @param {Detail} detail @param {Router} router */
  sections(report, detail, router) {
    const { scene, timeline, listing } = this;
    const { names, dispatch } = scene;
    const rankings = [branchesCard, simdsCard, traceCountersCard, regionsCard];
    const note = listed([dispatchName(dispatch), shareOfRun(report, scene.timing)], ' · ');
    const shape = listed([!detail.shape.startsWith(dispatch.gpu) && dispatch.gpu, detail.shape, dispatch.code_fingerprint && `code ${dispatch.code_fingerprint}`]);
    const head = el(
      'section.stack',
      kernelTitle(names, dispatch.kernel, dispatch, note, shape),
      healthStrip(scene),
      dispatchVerdict(scene, () => router.go('counters', () => router.showCounters(scene.timing?.counted ?? 0))),
      caveatsNotice(scene),
    );
    return el(
      'div.stack',
      having(head, { id: 'verdict', 'aria-label': 'Verdict' }),
      twoColumns([findingsCard(scene), timeCard(scene)], [gridCard(scene, detail.compute_units), workCard(scene)]),
      timeline?.element ?? (listing && el('p.notice', 'There is no timeline, which needs the raw traces (.att files).')),
      listing?.element,
      markersCard(scene),
      loopsCard(scene),
      phasesCard(scene),
      hotspotsCard(scene),
      sourceLinesCard(scene),
      waitsCard(scene),
      barriersCard(scene),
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

/** The times of the kernel of a dispatch, which lead to its counters. @param {WavetapReport} report @param {Dispatch} dispatch */
function timingOf({ timing, kernels }, dispatch) {
  return timing.find(({ traced }) => traced !== null && kernels[traced].name === dispatch.kernel && kernels[traced].variant === dispatch.variant);
}

/** The words that tell a dispatch from the others of the page. @param {Dispatch} dispatch */
function dispatchName({ id, rank }) {
  return `dispatch ${id}${rank === null ? '' : ` of rank ${rank}`}`;
}
