// A run's kernels over time: a row for each of the costliest, and one for all others.

/** A row is drawn this many units wide, and stretched to its room. */
const ROW_UNITS = 1000;
/** A pointer that is within this many pixels of a launch means it. */
const REACH = 4;

class LaunchChart {
  /** @param {Data} data */
  constructor({ report, launches }) {
    this.timing = report.timing;
    this.isComplete = report.timing_total.every_launch;
    this.lane = launches.lanes[0];
    /** In nanoseconds. @type {View} */
    this.view = { from: 0, to: this.lane.nanoseconds };
    this.chart = el('div.strips');
    this.band = having(el('div.band'), { hidden: '' });
    this.help = el('p.note.small');

    const picker = having(document.createElement('select'), { 'aria-label': 'Process and GPU' });
    picker.append(...launches.lanes.map(({ name }) => el('option', name)));
    picker.addEventListener('change', () => {
      this.lane = launches.lanes[picker.selectedIndex];
      this.fit();
    });
    const omitted = launches.omitted_lanes > 0 && el('span', `and ${whole(launches.omitted_lanes)} more that are left out`);
    const which = el('div.tools', launches.lanes.length > 1 ? picker : this.lane.name, omitted);
    const body = el('div.zoomable', this.chart, this.band);
    this.element = card('launches', 'Kernels over time', el('div.spread', which, button('Fit', () => this.fit())), body, this.help);
    this.listen(body);
    this.fit();
  }

  fit() {
    this.view = { from: 0, to: Math.max(this.lane.nanoseconds, 1) };
    this.draw();
  }

  /** The time under a pointer. @param {MouseEvent} pointer */
  timeAt(pointer) {
    const { from, to } = this.view;
    return from + alongWidth(this.chart.querySelector('.strip') ?? this.chart, pointer) * (to - from);
  }

  /** @param {HTMLElement} body */
  listen(body) {
    /** @type {View | null} */
    let wanted = null;
    listenForDrags(body, () => {}, (down) => (event) => {
      const [from, to] = [this.timeAt(down), this.timeAt(event)].sort((a, b) => a - b);
      wanted = to - from >= 1 ? { from, to } : null;
      this.band.hidden = false;
      this.band.style.left = `${Math.min(down.clientX, event.clientX) - body.getBoundingClientRect().left}px`;
      this.band.style.width = `${Math.abs(down.clientX - event.clientX)}px`;
    });
    body.addEventListener('lostpointercapture', () => {
      this.band.hidden = true;
      this.view = wanted ?? this.view;
      wanted = null;
      this.draw();
    });
  }

  draw() {
    const { lane, view } = this;
    const apart = new Set(lane.kernels.map(({ kernel }) => kernel));
    const rows = lane.kernels.flatMap(({ kernel, running }) => {
      const launches = lane.launches.filter((launch) => (apart.has(launch.kernel) ? launch.kernel : null) === kernel);
      const { label, name, variant } = this.timing[kernel ?? -1] ?? { label: 'all others', name: '', variant: null };
      const title = having(kernelName(label, variant), { title: name });
      return [title, launches.length > 0 ? this.launchStrip(launches) : this.densityStrip(running)];
    });
    fill(this.chart, ...rows, el('span'), axis(view.from, view.to, duration));
    const meaning = lane.launches.length > 0 ? 'A bar is a launch.' : 'There are too many launches to draw each, so a bar is as high as the share of its time in which the kernel ran.';
    fill(this.help, listed([meaning, !this.isComplete && 'Only those that were counted or traced are known, and profiling moves them apart.', 'Drag to zoom in.'], ' '));
  }

  /** Bars of a start, an end and a height up to 1. @param {string} classes @param {number[][]} bars */
  bars(classes, bars) {
    const { from, to } = this.view;
    const x = (/** @type {number} */ time) => (ROW_UNITS * clamp((time - from) / (to - from), 0, 1)).toFixed(2);
    const shown = bars.filter(([start, end, height]) => height > 0 && end >= from && start <= to);
    const path = svg('path', { d: shown.map(([start, end, height]) => `M${x(start)} 1V${1 - height}H${x(end)}V1Z`).join('') });
    return svg(`svg.strip.${classes}`, { viewBox: `0 0 ${ROW_UNITS} 1`, preserveAspectRatio: 'none' }, path);
  }

  /** @param {Launch[]} launches */
  launchStrip(launches) {
    const strip = this.bars('launches', launches.map(({ start, nanoseconds }) => [start, start + nanoseconds, 1]));
    return tip.attach(strip, (pointer) => {
      const time = this.timeAt(pointer);
      const distance = (/** @type {Launch} */ { start, nanoseconds }) => Math.max(start - time, time - start - nanoseconds, 0);
      const nearest = launches.reduce((a, b) => (distance(b) < distance(a) ? b : a));
      if (distance(nearest) > (REACH * (this.view.to - this.view.from)) / strip.clientWidth) return null;
      const { kernel, dispatch, queue, start, nanoseconds, disturbed } = nearest;
      return [
        this.timing[kernel] ? kernelLabel(this.timing[kernel]) : 'a kernel that the page does not list',
        listed([`dispatch ${dispatch}`, queue !== null && `queue ${queue}`, disturbed && 'counted or traced']),
        `${duration(nanoseconds)}, from ${duration(start)}`,
      ];
    });
  }

  /** @param {number[]} running */
  densityStrip(running) {
    const part = this.lane.nanoseconds / running.length;
    const strip = this.bars('density', running.map((mean, i) => [i * part, (i + 1) * part, mean && clamp(mean, 0.08, 1)]));
    return tip.attach(strip, (pointer) => {
      const i = Math.min(Math.floor(this.timeAt(pointer) / part), running.length - 1);
      return [`${figure(running[i])} launches at once on average`, `for ${duration(part)} from ${duration(i * part)}`];
    });
  }
}

/** @param {Data} data */
function launchesCard(data) {
  const [first] = data.launches.lanes;
  const hasSeveral = data.report.timing_total.launches > 1;
  return first && hasSeveral && ranksByTime(data.report) ? new LaunchChart(data).element : null;
}
