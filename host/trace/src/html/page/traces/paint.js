// Draws the timeline on canvases. A column of pixels shows the share that each state has of its cycles, so the
// picture is true at any zoom, and close up it becomes one block for each instruction.

/** The width of the lanes' labels, and the height of the ruler. */
const GUTTER = 104;
const RULER = 22;

/** @typedef {{from: number, to: number}} View */

class Painter {
  /** Clears `canvas`, and matches it to its size on the screen. @param {HTMLCanvasElement} canvas @param {View} view */
  constructor(canvas, view) {
    this.view = view;
    this.ratio = window.devicePixelRatio;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    canvas.width = Math.round(this.width * this.ratio);
    canvas.height = Math.round(this.height * this.ratio);
    this.style = getComputedStyle(canvas);
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    this.pen.scale(this.ratio, this.ratio);
    this.pen.font = `11px ${this.style.fontFamily}`;
    this.pen.textBaseline = 'middle';
    this.columns = Math.max(1, canvas.width - Math.round(GUTTER * this.ratio));
    /** For each column, the share of each state. */
    this.shares = new Float32Array(this.columns * STATES.length);
    this.pixels = STATES.map(({ key }) => {
      const rgb = parseInt(this.colour(key).slice(1), 16);
      return new Uint32Array(Uint8Array.of(rgb >> 16, rgb >> 8, rgb, 255).buffer)[0];
    });
  }

  /** @param {string} name */
  colour(name) {
    return this.style.getPropertyValue(`--${name}`).trim();
  }

  /** Where a time is, or the nearer edge. @param {number} time */
  x(time) {
    return GUTTER + clamp((time - this.view.from) / (this.view.to - this.view.from), 0, 1) * (this.width - GUTTER);
  }

  /** @param {string} colour @param {number} left @param {number} top @param {number} width @param {number} height */
  box(colour, left, top, width, height) {
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillRect(left, top, width, height);
  }

  /** @param {string} colour @param {string} text @param {number} left @param {number} middle */
  text(colour, text, left, middle, room = Infinity) {
    if (this.pen.measureText(text).width > room) return;
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillText(text, left, middle);
  }

  /** Counts `amount` of `state` in the columns from `begin` to `end`. @param {number} state @param {number} begin @param {number} end */
  count(state, begin, end, amount = 1) {
    const scale = this.columns / (this.view.to - this.view.from);
    const right = Math.min((end - this.view.from) * scale, this.columns);
    for (let left = Math.max((begin - this.view.from) * scale, 0); left < right; ) {
      const column = Math.floor(left);
      this.shares[column * STATES.length + state] += amount * (Math.min(right, column + 1) - left);
      left = column + 1;
    }
  }

  /** Draws what was counted, with work at the bottom, and starts afresh. @param {number} top @param {number} height */
  flush(top, height) {
    const image = new ImageData(this.columns, Math.round(height * this.ratio));
    const pixels = new Uint32Array(image.data.buffer);
    for (let column = 0; column < this.columns; column++) {
      // A threshold that varies from column to column keeps a share of under a pixel from vanishing.
      let level = 0.02 + 0.96 * ((column * 0.618034) % 1);
      for (let state = 0, filled = 0; state < STATES.length; state++) {
        level += this.shares[column * STATES.length + state] * image.height;
        for (; filled + 1 <= level && filled < image.height; filled++) {
          pixels[(image.height - 1 - filled) * this.columns + column] = this.pixels[state];
        }
      }
    }
    this.pen.putImageData(image, Math.round(GUTTER * this.ratio), Math.round(top * this.ratio));
    this.shares.fill(0);
  }

  /** @param {Wave} wave */
  countWave({ steps, begin, keptUntil }) {
    let at = Math.max(begin, this.view.from);
    for (let i = Math.max(steps.at(at), 0); i < steps.count && at < this.view.to; i++) {
      const start = steps.start[i];
      const end = steps.shownEnd(i);
      const issue = Math.min(start + steps.stall[i], end);
      if (start > at) this.count(IDLE, at, start);
      if (issue > start) this.count(STALL, start, issue);
      this.count(steps.state[i], issue, end);
      at = end;
    }
    this.count(IDLE, at, keptUntil);
  }

  /** Parts and names a wave's instructions, if they are wide enough. @param {Wave} wave @param {Row[]} rows @param {number} top @param {number} height */
  nameSteps({ steps }, rows, top, height) {
    const [first, last] = [Math.max(steps.at(this.view.from), 0), steps.at(this.view.to)];
    const perCycle = (this.width - GUTTER) / (this.view.to - this.view.from);
    this.pen.save();
    this.pen.font = `10px ${this.style.getPropertyValue('--mono')}`;
    for (let i = first; i <= last && perCycle > 0.15; i++) {
      const [left, right] = [this.x(steps.start[i]), this.x(steps.shownEnd(i))];
      if (right - left >= 4) this.box('surface', Math.round(right) - 1, top, 1, height);
      const text = right - left > 40 && height >= 11 && rows[steps.row[i]]?.text;
      if (!text) continue;
      const fitting = this.pen.measureText(text).width <= right - left - 8 ? text : mnemonic(text);
      this.text(steps.state[i] === IDLE ? 'ink' : 'on-state', fitting, left + 4, top + height / 2 + 0.5, right - left - 8);
    }
    this.pen.restore();
  }

  /** Marks time that the page has no detail for. @param {number} begin @param {number} end @param {string} label @param {number} top @param {number} height */
  leftOut(begin, end, label, top, height) {
    const [left, right] = [this.x(begin), this.x(end)];
    if (right <= left) return;
    this.box('absent', left, top, right - left, height);
    if (height >= 11) this.text('faint', label, left + 6, top + height / 2, right - left - 12);
  }

  /** @param {Lane} lane @param {Row[]} rows @param {number} top @param {number} height */
  lane({ label, engine, waves, startsSimd }, rows, top, height) {
    if (waves.length === 0) return this.text('ink', label, 0, top + height / 2 + 1);
    if (startsSimd) this.box('line', 8, top, GUTTER - 12, 1);
    const visible = waves.filter((wave) => wave.end >= this.view.from && wave.begin <= this.view.to);
    const [inner, tall] = [top + 1, height - 3];
    visible.forEach((wave) => this.countWave(wave));
    this.flush(inner, tall);
    if (engine.cut_at !== null) {
      const from = Math.max(engine.cut_at - engine.begin, waves[waves.length - 1].end);
      this.leftOut(from, engine.end - engine.begin, 'waves left out', inner, tall);
    }
    for (const wave of visible) {
      this.leftOut(wave.keptUntil, wave.end, `wave ${wave.name}: instructions left out`, inner, tall);
      this.nameSteps(wave, rows, inner, tall);
      if (wave.begin > this.view.from && this.x(wave.end) - this.x(wave.begin) > 6) this.box('surface', this.x(wave.begin) - 1, inner, 2, tall);
    }
    const [simd, slot] = label.split(/ (?=slot)/);
    if (startsSimd) this.text('faint', simd, 8, inner + tall / 2);
    this.text('faint', slot, 58, inner + tall / 2);
  }

  /** Underlines one run of the chosen instruction. @param {Run} run @param {number} top @param {number} height */
  mark(run, top, height) {
    const [left, right] = [this.x(runStart(run)), this.x(runEnd(run))];
    this.pen.fillRect(left, top + height - 2, Math.max(right - left, 1.5), 2);
  }

  /** @param {string} colour @param {number} begin @param {number} end @param {number} top @param {number} height */
  outline(colour, begin, end, top, height) {
    if (end < this.view.from || begin > this.view.to) return;
    this.pen.strokeStyle = this.colour(colour);
    this.pen.lineWidth = 2;
    this.pen.strokeRect(this.x(begin), top + 1, Math.max(this.x(end) - this.x(begin) - 1, 2), height - 2);
  }

  ruler() {
    const { from, to } = this.view;
    const step = roundStep(((to - from) * 90) / Math.max(this.width - GUTTER, 1));
    this.box('surface', 0, 0, this.width, RULER);
    this.box('line', GUTTER, RULER - 1, this.width, 1);
    this.text('faint', 'cycles', 0, RULER / 2);
    for (let time = Math.ceil(from / step) * step; time < to; time += step) {
      this.box('line', Math.round(this.x(time)), 4, 1, RULER - 4);
      this.text('faint', whole(Math.abs(time)), this.x(time) + 4, RULER / 2, this.width - this.x(time) - 4);
    }
  }

  /** All traced waves by state, over the whole dispatch, with a frame around `shown`. @param {number[][]} activity @param {View} shown */
  overview(activity, shown) {
    const most = Math.max(1, Math.round(Math.max(...activity.map((waves) => waves.reduce((sum, more) => sum + more)))));
    const width = this.view.to / activity.length;
    activity.forEach((waves, i) => waves.forEach((count, state) => this.count(state, i * width, (i + 1) * width, count / most)));
    this.flush(0, this.height);
    this.text('ink', 'All traced waves', 0, this.height / 2 - 7);
    this.text('faint', `up to ${whole(most)} at once`, 0, this.height / 2 + 8);
    if (shown.to - shown.from >= this.view.to) return;
    this.box('veil', GUTTER, 0, this.x(shown.from) - GUTTER, this.height);
    this.box('veil', this.x(shown.to), 0, this.width, this.height);
    this.outline('ink', shown.from, shown.to, 0, this.height);
  }
}
