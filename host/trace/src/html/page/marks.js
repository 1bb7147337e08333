// What every row of a kernel says about it, whatever was measured.

/** @param {Names} names @param {string[]} disturbed */
function disturbedNote(names, disturbed) {
  const reasons = disturbed.map((reason) => names.disturbances[reason]).join('; ');
  return disturbed.length > 0 && el('div.bad.disturbed', el('strong', 'Disturbed: '), reasons);
}

/** What tells a row from others of its name. @param {Names} names @param {Marks} row */
function rowMarks(names, { variant, disturbed }) {
  return el('div.small', variant !== null && el('div.note.variant', variant), disturbedNote(names, disturbed));
}
