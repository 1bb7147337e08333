// Makes elements. Every string becomes a text node, so nothing from a capture is ever parsed as markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @param {string} tag A tag and its classes, as in `div.card.wide`.
 * @param {...Child} children
 */
function el(tag, ...children) {
  const [name, ...classes] = tag.split('.');
  const element = document.createElement(name);
  element.classList.add(...classes);
  return fill(element, ...children);
}

/** An element of a drawing. @param {string} tag @param {Record<string, string | number>} attributes @param {...Child} children */
function svg(tag, attributes, ...children) {
  const [name, ...classes] = tag.split('.');
  const element = document.createElementNS('http://www.w3.org/2000/svg', name);
  element.classList.add(...classes);
  return fill(having(element, attributes), ...children);
}

/** @template {Element} T @param {T} element @param {...Child} children */
function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
  return element;
}

/** @template {Element} T @param {T} element @param {Record<string, string | number | boolean>} attributes */
function having(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/** @param {string} label @param {() => void} action @param {string} [hint] */
function button(label, action, hint) {
  const element = having(el('button', label), hint ? { title: hint, 'aria-label': hint } : {});
  element.addEventListener('click', action);
  return element;
}

/** A button that reads as a link. @param {string} label @param {() => void} action */
function link(label, action) {
  return having(button(label, action), { class: 'link', title: label });
}

/** A sentence whose commands and options are set as code, so that no line ends within one. @param {string} text */
function prose(text) {
  return el('span', ...text.split(/(?<=^|[ (])(wavetap record --.*? PROGRAM|--[\w-]*)/).map((part, i) => (i % 2 ? el('code.option', part) : part)));
}

/** Cards in two columns, or in one where the window is narrow. @param {Child[]} left @param {Child[]} right */
function twoColumns(left, right) {
  const stacks = [left, right].filter((cards) => cards.some(Boolean)).map((cards) => el('div.stack', ...cards));
  return stacks.length > 0 && el('div.cards', ...stacks);
}

/** @param {string} id @param {string} title @param {Child} note @param {...Child} children */
function card(id, title, note, ...children) {
  const head = el('header', el('h2', title), note && el('div.note', note));
  return having(el('section.card', head, ...children), { id, 'aria-label': title });
}

/**
 * A table that shows its first rows, and the others on request. A heading that starts with `>` is over numbers.
 * @param {string[]} headings @param {Child[][]} rows @param {number} [omitted] Rows that the page does not have.
 */
function table(headings, rows, omitted = 0, atFirst = 8) {
  /** @param {string} tag @param {Child[]} cells */
  const line = (tag, cells) => el('tr', ...cells.map((cell, i) => el(headings[i][0] === '>' ? `${tag}.number` : tag, cell)));
  const head = line('th', headings.map((heading) => heading.replace(/^>/, '')));
  const body = el('tbody', ...rows.slice(0, atFirst).map((cells) => line('td', cells)));
  const scroller = having(el('div.table', el('table', el('thead', head), body)), { tabindex: -1 });
  const absent = omitted > 0 && hinted(`${whole(omitted)} more are left out`, 'longer_lists');
  const more = link(`Show ${whole(rows.length - atFirst)} more`, () => {
    for (const cells of rows.slice(atFirst)) body.append(line('td', cells));
    scroller.focus({ preventScroll: true });
    fill(foot, absent);
  });
  const foot = el('p.note', rows.length > atFirst ? more : absent);
  return el('div', scroller, foot);
}

/** @param {string} tag @param {string} property @param {number} fraction */
function sized(tag, property, fraction) {
  const element = el(tag);
  element.style.setProperty(property, `${100 * Math.min(fraction, 1)}%`);
  return element;
}

/** The tag on every figure that the trace did not measure. @param {string} why */
function modelled(why) {
  return having(el('span.modelled', 'modelled'), { title: why });
}

/** Calls the action of each key that is pressed in `element`, but for those typed into a field within it.
 * @param {HTMLElement} element @param {Record<string, () => unknown>} actions */
function listenForKeys(element, actions) {
  element.addEventListener('keydown', (event) => {
    const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    const isTyped = event.target !== element && event.target instanceof HTMLInputElement;
    if (!action || isTyped || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
}

/** How far along an element's width a pointer is, from 0 to 1. @param {Element} element @param {MouseEvent} pointer */
function alongWidth(element, pointer) {
  const { left, width } = element.getBoundingClientRect();
  return clamp((pointer.clientX - left) / width, 0, 1);
}

/** The first of 1, 2, 5, 10, 20 and so on that is at least `least`. @param {number} least */
function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return decade * ([1, 2, 5].find((factor) => decade * factor >= least) ?? 10);
}

/** @param {number} value @param {number} least @param {number} most */
function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

/** How many of the indexes below `count` pass `test`, which holds for the first few and then never again.
 * @param {number} count @param {(index: number) => boolean} test */
function partitionPoint(count, test) {
  let low = 0;
  while (low < count) {
    const middle = (low + count) >> 1;
    if (test(middle)) low = middle + 1;
    else count = middle;
  }
  return low;
}
