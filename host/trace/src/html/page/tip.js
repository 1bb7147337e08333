// The page's one tooltip.

/** The lines to show for a place of the pointer, if any. @typedef {(pointer: MouseEvent) => string[] | null} Describe */

class Tip {
  constructor() {
    this.element = having(el('div.tip'), { hidden: '', role: 'tooltip' });
    /** @type {{target: Element, describe: Describe, pointer: MouseEvent} | null} */
    this.under = null;
    window.addEventListener('scroll', () => this.refresh(), { capture: true, passive: true });
  }

  /** Gives `target` a tooltip. @template {Element} T @param {T} target @param {Describe} describe */
  attach(target, describe) {
    for (const type of ['pointermove', 'pointerup']) {
      target.addEventListener(type, (event) => {
        this.under = { target, describe, pointer: /** @type {MouseEvent} */ (event) };
        this.refresh();
      });
    }
    target.addEventListener('pointerleave', () => {
      this.under = null;
      this.refresh();
    });
    return target;
  }

  /** Describes what is under the pointer now. Whatever moves beneath a still pointer calls it. */
  refresh() {
    const { element, under } = this;
    element.hidden = true;
    if (!under || under.pointer.buttons) return;
    const { clientX: x, clientY: y } = under.pointer;
    const lines = under.target.contains(document.elementFromPoint(x, y)) && under.describe(under.pointer);
    if (!lines) return;
    fill(element, ...lines.map((line) => el('div', line)));
    element.hidden = false;
    const fitsBelow = y + 24 + element.offsetHeight <= window.innerHeight;
    element.style.left = `${clamp(x + 12, 0, document.documentElement.clientWidth - element.offsetWidth - 8)}px`;
    element.style.top = `${y + (fitsBelow ? 18 : -12 - element.offsetHeight)}px`;
  }
}

const tip = new Tip();
