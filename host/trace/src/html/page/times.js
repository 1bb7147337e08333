// The times of dispatches.

/** @param {Ranks | null} ranks @param {(time: number) => string} amount */
function ranksNote(ranks, amount) {
  return ranks && el('div.note.small', `from ${amount(ranks.min)} (${ranks.fastest}) to ${amount(ranks.max)} (${ranks.slowest})`);
}
