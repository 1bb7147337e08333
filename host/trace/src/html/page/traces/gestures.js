// Turns the pointer, the wheel and keys into changes of a timeline.

/** A pointer that moves less than this, in pixels, has clicked. */
const STILL = 4;

/** How far along the time axis a pointer is, from 0 to 1. @param {HTMLElement} canvas @param {MouseEvent} event */
function fractionAt(canvas, event) {
  const box = canvas.getBoundingClientRect();
  return (event.clientX - box.left - GUTTER) / (box.width - GUTTER);
}

/** @param {Timeline} timeline @param {MouseEvent} event */
const timeAt = (timeline, event) => timeline.view.from + fractionAt(timeline.canvas, event) * timeline.width;

/** @param {Timeline} timeline @param {MouseEvent} event */
function runUnder(timeline, event) {
  const y = event.clientY - timeline.canvas.getBoundingClientRect().top - RULER;
  const lane = timeline.trace.lanes[Math.floor((y + timeline.scroller.scrollTop) / timeline.laneHeight)];
  const time = timeAt(timeline, event);
  if (y < 0 || time < timeline.view.from || !lane?.waves.length) return null;
  const run = timeline.trace.nearest(lane, time);
  return time >= run.wave.begin && time <= run.wave.end ? run : null;
}

/**
 * @param {HTMLElement} element @param {(event: PointerEvent) => void} onClick
 * @param {(down: PointerEvent) => (event: PointerEvent) => void} onDrag Gives what to do with each move of a drag.
 */
function listenForDrags(element, onClick, onDrag) {
  /** @type {PointerEvent | null} */
  let down = null;
  /** @type {((event: PointerEvent) => void) | null} */
  let move = null;
  element.addEventListener('pointerdown', (event) => ([down, move] = [event.button === 0 ? event : null, null]));
  element.addEventListener('pointermove', (event) => {
    if (down && !move && event.buttons === 1 && Math.abs(event.clientX - down.clientX) > STILL) {
      element.setPointerCapture(event.pointerId);
      move = onDrag(down);
    }
    move?.(event);
  });
  element.addEventListener('pointerup', (event) => down && !move && onClick(event));
  for (const end of ['pointerup', 'pointercancel']) element.addEventListener(end, () => (down = move = null));
}

/** Moves the choice along its wave slot, or to the lane above or below. @param {Timeline} timeline @param {number} along @param {number} across */
function moveChoice(timeline, along, across) {
  const { chosen, trace } = timeline;
  if (!chosen) return timeline.pick(trace.nearest(trace.lanes[1], timeline.pivot()));
  const { wave, step } = chosen;
  if (across !== 0) {
    const lane = [1, 2].map((far) => trace.lanes[wave.lane + far * across]).find((lane) => lane?.waves.length);
    return lane && timeline.pick(trace.nearest(lane, runStart(chosen)));
  }
  if (step + along >= 0 && step + along < wave.steps.count) return timeline.pick({ wave, step: step + along });
  const { waves } = trace.lanes[wave.lane];
  const next = waves[waves.indexOf(wave) + along];
  if (next) timeline.pick({ wave: next, step: Math.min(along > 0 ? 0 : Infinity, next.steps.count - 1) });
}

/** Moves the view by some of its own widths. @param {Timeline} timeline @param {number} views */
const pan = (timeline, views) => timeline.setView(timeline.view.from + views * timeline.width, timeline.width);

/** The keys that drive the timeline from anywhere in the page. @param {() => Timeline | null | undefined} shown */
function timelineKeys(shown) {
  /** @param {(timeline: Timeline) => void} action */
  const key = (action) => () => {
    const timeline = shown();
    if (timeline) action(timeline);
  };
  const closer = key((timeline) => timeline.zoom(0.5));
  const further = key((timeline) => timeline.zoom(2));
  return {
    w: closer,
    '+': closer,
    '=': closer,
    s: further,
    '-': further,
    a: key((timeline) => pan(timeline, -0.2)),
    d: key((timeline) => pan(timeline, 0.2)),
    0: key((timeline) => timeline.setView(0, Infinity)),
    n: key((timeline) => timeline.stepMark(1)),
    p: key((timeline) => timeline.stepMark(-1)),
  };
}

/** @param {Timeline} timeline */
function listenForGestures(timeline) {
  const { canvas, overview, trace } = timeline;

  listenForDrags(canvas, (event) => {
    const run = runUnder(timeline, event);
    if (run) timeline.pick(run);
  }, (down) => {
    const held = timeAt(timeline, down);
    return (event) => timeline.setView(held - fractionAt(canvas, event) * timeline.width, timeline.width);
  });
  const overviewTime = (/** @type {MouseEvent} */ event) => clamp(fractionAt(overview, event), 0, 1) * trace.cycles;
  listenForDrags(overview, (event) => timeline.setView(overviewTime(event) - timeline.width / 2, timeline.width), (down) => (event) => {
    const [a, b] = [overviewTime(down), overviewTime(event)];
    timeline.setView(Math.min(a, b), Math.abs(a - b));
  });
  tip.attach(canvas, (pointer) => {
    const run = runUnder(timeline, pointer);
    return run && timeline.describe(run);
  });
  canvas.addEventListener('dblclick', (event) => timeline.zoom(0.25, timeAt(timeline, event)));
  canvas.addEventListener('wheel', (event) => {
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 20;
    const sideways = event.deltaX || (event.shiftKey ? event.deltaY : 0);
    // A pinch on a touchpad comes as the wheel with Ctrl. The wheel alone is left to scroll.
    if (event.ctrlKey || event.metaKey) timeline.zoom(2 ** clamp((event.deltaY * unit) / 100, -1, 1), timeAt(timeline, event));
    else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) pan(timeline, (sideways * unit) / canvas.clientWidth);
    else return;
    event.preventDefault();
  }, { passive: false });
  listenForKeys(canvas, {
    ArrowLeft: () => moveChoice(timeline, -1, 0),
    ArrowRight: () => moveChoice(timeline, 1, 0),
    ArrowUp: () => moveChoice(timeline, 0, -1),
    ArrowDown: () => moveChoice(timeline, 0, 1),
  });
}
