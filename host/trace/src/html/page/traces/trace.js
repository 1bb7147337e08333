// One dispatch's listing and waves, unpacked. Times are cycles since the first traced wave of the same engine.

/**
 * @typedef {{object: number, address: number, text: string, source: number | null, depth: number, runs: number,
 *   busy: number, exposed: number, waited: number, cause: string | null, target: number | null, delay: Distribution | null}} Row
 * @typedef {{name: string, lane: number, begin: number, end: number, finished: boolean, instructions: number,
 *   steps: Steps, keptUntil: number}} Wave
 * @typedef {{label: string, engine: PackedEngine, waves: Wave[], startsSimd: boolean}} Lane
 *   A wave slot; or, with no waves, the heading of an engine.
 * @typedef {{wave: Wave, step: number}} Run One execution. A step of -1 is the wave as a whole.
 */

class Trace {
  /** @param {Detail} detail @param {string} unit The GPU's word for a compute unit. */
  constructor({ listing, timeline }, unit = 'CU') {
    this.unit = unit;
    this.listing = listing;
    this.cycles = timeline.cycles;
    this.activity = timeline.activity;
    /** @type {Row[]} */
    this.rows = listing.rows.map(([object, address, text, source, depth, runs, busy, exposed, waited, cause, target, delay]) => ({
      object, address, text, source, depth, runs, busy, exposed, waited, cause, target,
      delay: delay && { median: delay[0], p90: delay[1], first_trip: delay[2] ?? undefined },
    }));
    /** @type {Lane[]} */
    this.lanes = [];
    timeline.engines.forEach((engine) => this.addEngine(engine));
    this.waves = this.lanes.flatMap((lane) => lane.waves);
  }

  /** @param {PackedEngine} engine */
  addEngine(engine) {
    const rowOfLine = new Map();
    for (const [line, row, count] of engine.rows) {
      for (let i = 0; i < count; i++) rowOfLine.set(line + i, row + i);
    }
    this.lanes.push({ label: `Engine ${engine.engine}, ${this.unit} ${engine.cu}`, engine, waves: [], startsSimd: false });
    const bySlot = [...engine.waves].sort((a, b) => a[1] - b[1] || a[2] - b[2] || a[3] - b[3]);
    bySlot.forEach(([number, simd, slot, first, last, finished, instructions, kept, packed], index) => {
      const startsSimd = simd !== bySlot[index - 1]?.[1];
      if (startsSimd || slot !== bySlot[index - 1][2]) {
        this.lanes.push({ label: `SIMD ${simd} slot ${slot}`, engine, waves: [], startsSimd });
      }
      const [begin, end, lane] = [first - engine.begin, last - engine.begin, this.lanes.length - 1];
      const steps = new Steps(packed, kept, begin, engine.issue_cycles, rowOfLine);
      const keptUntil = kept === instructions ? end : kept ? steps.shownEnd(kept - 1) : begin;
      const name = `${engine.engine}.${number}`;
      this.lanes[lane].waves.push({ name, lane, begin, end, finished, instructions, steps, keptUntil });
    });
  }

  /** The row of an address, or -1. @param {number} address @param {number} [object] */
  rowAt(address, object) {
    return this.rows.findIndex((row) => row.address === address && (object ?? row.object) === row.object);
  }

  /** Every execution of a row that the page has, earliest first. @param {number} row */
  runsOf(row) {
    /** @type {Run[]} */
    const runs = [];
    for (const wave of row < 0 ? [] : this.waves) {
      const rows = wave.steps.row;
      for (let step = rows.indexOf(row); step >= 0; step = rows.indexOf(row, step + 1)) {
        // A barrier of gfx9 is an arrival and then a wait, and the second stands for both.
        if (rows[step + 1] !== row || wave.steps.state[step] < STALL) runs.push({ wave, step });
      }
    }
    return runs.sort((a, b) => runStart(a) - runStart(b));
  }

  /** What a lane does at `time`, or else what it does nearest to it. @param {Lane} lane @param {number} time @returns {Run} */
  nearest({ waves }, time) {
    const index = Math.max(0, partitionPoint(waves.length, (i) => waves[i].begin <= time) - 1);
    const wave = waves[waves[index + 1]?.begin - time < time - waves[index].end ? index + 1 : index];
    if (time > wave.keptUntil && wave.steps.count < wave.instructions) return { wave, step: -1 };
    // The time before an instruction is ready counts as its own.
    const step = wave.steps.at(time);
    return { wave, step: Math.min(step < 0 || time >= wave.steps.shownEnd(step) ? step + 1 : step, wave.steps.count - 1) };
  }
}

/** @param {Run} run */
const runStart = ({ wave, step }) => (step < 0 ? wave.begin : wave.steps.start[step]);

/** @param {Run} run */
const runEnd = ({ wave, step }) => (step < 0 ? wave.end : wave.steps.shownEnd(step));

/** @param {Run} run */
const runRow = ({ wave, step }) => (step < 0 ? -1 : wave.steps.row[step]);

/** The cycles before it in which the wave had nothing ready. @param {Run} run */
const runGap = ({ wave, step }) => wave.steps.start[step] - (step > 0 ? wave.steps.shownEnd(step - 1) : wave.begin);

/** @param {Run} run */
const runCost = (run) => runGap(run) + run.wave.steps.cycles[run.step];
