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

/** @param {Timeline} timeline @param {PointerEvent} event */
function showTip(timeline, event) {
  const { tip } = timeline;
  const run = event.buttons ? null : runUnder(timeline, event);
  tip.hidden = !run;
  if (!run) return;
  fill(tip, ...timeline.describe(run).map((line) => el('div', line)));
  tip.style.left = `${clamp(event.clientX + 12, 0, document.documentElement.clientWidth - tip.offsetWidth - 8)}px`;
  tip.style.top = `${event.clientY + (event.clientY + 24 + tip.offsetHeight > window.innerHeight ? -12 - tip.offsetHeight : 18)}px`;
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

/** Calls the action of each key that is pressed in `element`. @param {HTMLElement} element @param {Record<string, () => unknown>} actions */
function listenForKeys(element, actions) {
  element.addEventListener('keydown', (event) => {
    const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
}

/** @param {Timeline} timeline */
function listenForGestures(timeline) {
  const { canvas, overview, trace } = timeline;
  const pan = (/** @type {number} */ views) => timeline.setView(timeline.view.from + views * timeline.width, timeline.width);
  const [closer, further] = [() => timeline.zoom(0.5), () => timeline.zoom(2)];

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
  canvas.addEventListener('pointermove', (event) => showTip(timeline, event));
  canvas.addEventListener('pointerleave', () => (timeline.tip.hidden = true));
  canvas.addEventListener('dblclick', (event) => timeline.zoom(0.25, timeAt(timeline, event)));
  canvas.addEventListener('wheel', (event) => {
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 20;
    const sideways = event.deltaX || (event.shiftKey ? event.deltaY : 0);
    timeline.tip.hidden = true;
    // A pinch on a touchpad comes as the wheel with Ctrl. The wheel alone is left to scroll.
    if (event.ctrlKey || event.metaKey) timeline.zoom(2 ** clamp((event.deltaY * unit) / 100, -1, 1), timeAt(timeline, event));
    else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) pan((sideways * unit) / canvas.clientWidth);
    else return;
    event.preventDefault();
  }, { passive: false });
  listenForKeys(canvas, {
    w: closer,
    '+': closer,
    '=': closer,
    s: further,
    '-': further,
    a: () => pan(-0.2),
    d: () => pan(0.2),
    0: () => timeline.setView(0, Infinity),
    n: () => timeline.stepMark(1),
    p: () => timeline.stepMark(-1),
    ArrowLeft: () => moveChoice(timeline, -1, 0),
    ArrowRight: () => moveChoice(timeline, 1, 0),
    ArrowUp: () => moveChoice(timeline, 0, -1),
    ArrowDown: () => moveChoice(timeline, 0, 1),
  });
}
