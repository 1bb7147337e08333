// Unpacks a wave's instructions. steps.rs describes the bytes.

class Steps {
  /**
   * @param {string} base64 @param {number} count
   * @param {number} begin The wave's start. @param {number} issueCycles @param {Map<number, number>} rowOfLine
   */
  constructor(base64, count, begin, issueCycles, rowOfLine) {
    this.count = count;
    this.state = new Uint8Array(count);
    /** In the listing; -1 for none. */
    this.row = new Int32Array(count);
    this.start = new Float64Array(count);
    this.stall = new Uint32Array(count);
    /** With the stall. */
    this.cycles = new Uint32Array(count);

    const packed = atob(base64);
    let at = 0;
    // Shifts would cut the numbers to 32 bits.
    const surprise = () => {
      let zigzag = 0;
      for (let scale = 1, byte = 0x80; byte >= 0x80; scale *= 0x80) {
        byte = packed.charCodeAt(at++);
        zigzag += (byte & 0x7f) * scale;
      }
      return zigzag % 2 ? -(zigzag + 1) / 2 : zigzag / 2;
    };
    for (let i = 0, line = 0, end = begin; i < count; i++) {
      const head = packed.charCodeAt(at++);
      line += 1 + (head & 0x10 ? surprise() : 0);
      this.start[i] = end + (head & 0x20 ? surprise() : 0);
      this.stall[i] = head & 0x40 ? surprise() : 0;
      this.cycles[i] = this.stall[i] + issueCycles + (head & 0x80 ? surprise() : 0);
      this.state[i] = head & 0xf;
      this.row[i] = rowOfLine.get(line) ?? -1;
      end = this.start[i] + this.cycles[i];
    }
  }

  /** The last step that starts by `time`, or -1. @param {number} time */
  at(time) {
    return partitionPoint(this.count, (i) => this.start[i] <= time) - 1;
  }

  /** From gfx10 on a wave's instructions overlap, so each is drawn only until the next starts. @param {number} i */
  shownEnd(i) {
    const end = this.start[i] + this.cycles[i];
    return i + 1 < this.count ? Math.min(end, this.start[i + 1]) : end;
  }
}
