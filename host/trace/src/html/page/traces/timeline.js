// The wave timeline: what is in view, and what is chosen. paint.js draws it, and gestures.js drives it.

const NARROWEST_VIEW = 16;
/** The height of the lanes in a tall window, as in `--lanes-height`. */
const TALLEST_LANES = 348;

class Timeline {
  /** @param {Scene} scene @param {(row: number) => void} onPick Learns the row of each run that the reader picks. */
  constructor(scene, onPick) {
    this.trace = scene.trace;
    this.onPick = onPick;
    this.changed = scene.changed;
    /** @type {View} */
    this.view = { from: 0, to: this.trace.cycles };
    /** The runs of the row that is chosen in the listing. @type {Run[]} */
    this.marks = [];
    /** @type {Run | null} */
    this.chosen = null;
    this.isStale = false;

    const lanes = this.trace.lanes.length;
    this.laneHeight = clamp(Math.floor((TALLEST_LANES - RULER - 2) / lanes), 16, 24);
    this.overview = having(document.createElement('canvas'), { class: 'overview', role: 'img', 'aria-label': 'All traced waves by state, over the whole dispatch' });
    this.canvas = having(document.createElement('canvas'), { tabindex: 0, role: 'application', 'aria-label': 'Wave timeline', 'aria-describedby': 'timeline-keys' });
    // The canvas stays in place while an empty box gives the scroll bar its length.
    const content = el('div', this.canvas);
    content.style.height = `${RULER + lanes * this.laneHeight + 2}px`;
    this.scroller = el('div.lanes', content);
    this.scroller.addEventListener('scroll', () => this.redraw());
    this.range = el('span.range');
    this.status = having(el('div.status'), { 'aria-live': 'polite' });
    this.element = this.card(scene.dispatch);
    new ResizeObserver(() => this.redraw()).observe(this.canvas);
    listenForGestures(this);
  }

  /** @param {Dispatch} dispatch */
  card({ health, matrix_modelled }) {
    const tools = el('div.tools', this.range, button('−', () => this.zoom(2), 'Zoom out'), button('+', () => this.zoom(0.5), 'Zoom in'), button('Fit', () => this.setView(0, Infinity)));
    const seen = STATES.filter((_, state) => this.trace.activity.some((waves) => waves[state] > 0) || this.trace.waves.some((wave) => wave.steps.state.includes(state)));
    const legend = el('div.legend', ...seen.map(({ key, name }) => swatch(key, key === 'matrix' && matrix_modelled ? 'matrix issue' : name)));
    const kept = this.trace.waves.reduce((sum, wave) => sum + wave.steps.count, 0);
    const isCut = kept < health.instructions || this.trace.waves.length < tracedWaves(health);
    const cut = isCut && el('p.notice', `To keep the page small, the lanes have only the first ${whole(this.trace.waves.length)} of ${
      counted(tracedWaves(health), 'wave')} and ${whole(kept)} of ${counted(health.instructions, 'instruction')}. The overview and every figure cover them all.`);
    const keys = having(el('p.note.small', 'Click an instruction to find it in the listing. Drag to pan, Ctrl+wheel to zoom, or drag over the overview. Keys: W S zoom, A D pan, 0 fits, N P next and previous run, arrows step.'), { id: 'timeline-keys' });
    return card('timeline', 'Waves', el('div.spread', legend, tools), cut, el('div.above-lanes', this.overview), this.scroller, this.status, keys);
  }

  /** @param {number} from @param {number} width */
  setView(from, width) {
    width = Math.min(Math.max(width, NARROWEST_VIEW), this.trace.cycles);
    from = clamp(from, 0, this.trace.cycles - width);
    this.view = { from, to: from + width };
    fill(this.range, `${whole(from)} to ${whole(from + width)}`);
    this.redraw();
    this.changed();
  }

  /** The zoom and the chosen run. @returns {Place} */
  place() {
    const { view, chosen } = this;
    const zoom = { from: String(Math.round(view.from)), to: String(Math.round(view.to)) };
    return chosen ? { ...zoom, wave: chosen.wave.name, step: String(chosen.step) } : zoom;
  }

  /** @param {Place} place */
  restore(place) {
    const wave = this.trace.waves.find(({ name }) => name === place.wave);
    const step = numberIn(place.step);
    this.choose(wave && Number.isInteger(step) && step >= -1 && step < wave.steps.count ? { wave, step } : null);
    this.setView(numberIn(place.from), numberIn(place.to) - numberIn(place.from));
  }

  get width() {
    return this.view.to - this.view.from;
  }

  /** Widens the view by `factor`, keeping one time in place. @param {number} factor */
  zoom(factor, pivot = this.pivot()) {
    const width = clamp(this.width * factor, NARROWEST_VIEW, this.trace.cycles);
    this.setView(pivot - ((pivot - this.view.from) * width) / this.width, width);
  }

  /** The chosen instruction if it is in view, else the middle. */
  pivot() {
    return this.chosen && this.isInView(this.chosen) ? Math.max(runStart(this.chosen), this.view.from) : this.view.from + this.width / 2;
  }

  /** @param {Run} run */
  isInView(run) {
    return runEnd(run) >= this.view.from && runStart(run) <= this.view.to;
  }

  /** Marks every run of a row, and moves to the nearest if none is in view. @param {number} row */
  markRow(row) {
    this.marks = this.trace.runsOf(row);
    const centre = this.pivot();
    this.choose(null);
    if (this.marks.length > 0 && !this.marks.some((run) => this.isInView(run))) {
      this.choose(this.marks.reduce((a, b) => (Math.abs(runStart(b) - centre) < Math.abs(runStart(a) - centre) ? b : a)));
    }
  }

  /** Chooses a run and brings it into view. @param {Run | null} run */
  choose(run) {
    this.chosen = run;
    const [what, ...figures] = run ? this.describe(run) : [];
    fill(this.status, el('p', what), el('p.figures', figures.join(' · ')));
    if (run) {
      if (!this.isInView(run)) this.setView(runStart(run) - this.width / 2, this.width);
      this.scrollToLane(run.wave.lane);
    }
    this.redraw();
    this.changed();
  }

  /** Puts a lane among its neighbours, unless it is in view already. @param {number} lane */
  scrollToLane(lane) {
    const { scroller, laneHeight } = this;
    const top = lane * laneHeight;
    const room = scroller.clientHeight - RULER - laneHeight;
    if (top < scroller.scrollTop || top > scroller.scrollTop + room) scroller.scrollTop = top - laneHeight * Math.floor(room / laneHeight / 2);
  }

  /** Chooses a run for the reader, and tells the listing. @param {Run} run */
  pick(run) {
    this.marks = this.trace.runsOf(runRow(run));
    this.choose(run);
    this.onPick(runRow(run));
  }

  /** Zooms in on the marked run that, with all shorter ones, has this `part` of their cycles. @param {number} part */
  zoomToMark(part, leastWidth = 0) {
    let left = part * this.marks.reduce((sum, run) => sum + runCost(run), 0);
    const run = [...this.marks].sort((a, b) => runCost(a) - runCost(b)).find((run) => (left -= runCost(run)) <= 0);
    if (!run) return;
    const width = Math.max(leastWidth, 8 * runCost(run), 400 * this.trace.lanes[run.wave.lane].engine.issue_cycles);
    this.setView((runStart(run) + runEnd(run) - width) / 2, width);
    this.choose(run);
  }

  /** Goes to the next or previous marked run: from the chosen run if that is in view, else from the view's edge.
   * It stops at the last and the first. @param {1 | -1} direction */
  stepMark(direction) {
    const { marks, view } = this;
    const from = this.chosen && this.isInView(this.chosen) ? this.chosen : null;
    const at = marks.findIndex((run) => run.wave === from?.wave && run.step === from.step);
    const time = from ? runStart(from) : direction > 0 ? view.from : view.to;
    const earlier = partitionPoint(marks.length, (i) => runStart(marks[i]) < time);
    const next = marks[at >= 0 ? at + direction : earlier + Math.min(direction, 0)];
    if (next) return this.choose(next);
    this.status.querySelector('.note')?.remove();
    this.status.firstElementChild?.append(el('span.note', ` · no ${direction > 0 ? 'later' : 'earlier'} run`));
  }

  /** @param {Run} run */
  describe(run) {
    const { wave, step } = run;
    const { label, engine } = this.trace.lanes[wave.lane];
    const where = `wave ${wave.name} on ${label}${wave.finished ? '' : ', cut off'}`;
    const when = `at cycle ${whole(runStart(run))} (${whole(runStart(run) + engine.begin)} on the trace's clock)`;
    if (step < 0) return [where, `${counted(wave.instructions, 'instruction')} in ${counted(wave.end - wave.begin, 'cycle')}`, when];
    const row = this.trace.rows[runRow(run)];
    const [stall, gap] = [wave.steps.stall[step], runGap(run)];
    const took = [counted(wave.steps.cycles[step], 'cycle'), stall > 0 && `${whole(stall)} of them stalled`, gap > 0 && `after ${whole(gap)} not ready`];
    return [row ? `${row.address} ${row.text}` : `${STATES[wave.steps.state[step]].name}, not in the listing`, took.filter(Boolean).join(', '), where, when];
  }

  redraw() {
    if (this.isStale) return;
    this.isStale = true;
    requestAnimationFrame(() => this.draw());
  }

  draw() {
    this.isStale = false;
    if (this.canvas.clientWidth <= GUTTER) return;
    const { trace, laneHeight, chosen } = this;
    const painter = new Painter(this.canvas, this.view);
    const topOf = (/** @type {number} */ lane) => RULER + lane * laneHeight - Math.round(this.scroller.scrollTop);
    const isShown = (/** @type {number} */ lane) => topOf(lane) + laneHeight > RULER && topOf(lane) < painter.height;
    trace.lanes.forEach((lane, i) => isShown(i) && painter.lane(lane, trace.rows, topOf(i), laneHeight));
    painter.pen.fillStyle = painter.colour('ink');
    for (const run of this.marks) {
      if (isShown(run.wave.lane) && this.isInView(run)) painter.mark(run, topOf(run.wave.lane), laneHeight);
    }
    if (chosen) painter.outline('ink', runStart(chosen), runEnd(chosen), topOf(chosen.wave.lane) - 1, laneHeight + 1);
    painter.ruler();
    new Painter(this.overview, { from: 0, to: trace.cycles }).overview(trace.activity, this.view);
    tip.refresh();
  }
}
