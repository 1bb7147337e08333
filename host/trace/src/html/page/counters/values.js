// The tables of a counted kernel's metrics and raw values.

/** A table that is made only when it is opened, and can be filtered by its first column.
 * @param {string} noun @param {string[]} headings @param {[string, ...string[]][]} rows @param {boolean} isOpen */
function foldedTable(noun, headings, rows, isOpen) {
  if (rows.length === 0) return null;
  const search = having(document.createElement('input'), { type: 'search', placeholder: 'Filter by name', 'aria-label': `Filter the ${noun}s` });
  const body = el('div');
  const show = () => {
    const wanted = search.value.trim().toLowerCase();
    const matching = rows.filter(([name]) => name.toLowerCase().includes(wanted));
    fill(body, table(headings, matching.map(([name, ...rest]) => [having(el('code', name), { title: name }), ...rest]), 0, 24));
  };
  const fold = el('details.folded', el('summary', counted(rows.length, noun)), rows.length > 24 && search, body);
  search.addEventListener('input', show);
  fold.addEventListener('toggle', show, { once: true });
  return having(fold, isOpen ? { open: '' } : {});
}

/** @param {KernelCounters} kernel @param {CounterDetail} detail */
function valuesCard(kernel, { tables, metrics_to_record }) {
  const title = 'Metrics and counters';
  if (!tables) return card('values', title, null, el('p.note', hinted("To keep the page small, this kernel's are left out", 'other_dispatches')));
  const varies = tables.values.some(([, count]) => count > 1);
  const absent = (/** @type {string} */ name) => (Object.hasOwn(kernel.invalid, name) ? 'invalid' : 'undefined');
  const values = foldedTable(
    'collected value',
    varies ? ['Counter', '>Mean', '>Least', '>Most'] : ['Counter', '>Value'],
    tables.values.map(([name, count, ...spread]) => [name + basis(kernel, count), ...spread.slice(0, varies ? 3 : 1).map((value) => (count ? figure(value) : absent(name)))]),
    kernel.units.length === 0,
  );
  const metrics = foldedTable(
    'derived metric',
    ['Metric', '>Value', 'Unit'],
    tables.metrics.map(([name, count, value, unit]) => [name + basis(kernel, count), figure(value), unit ?? '']),
    false,
  );
  const asked = kernel.user_metrics.map(({ name, value, unit, launches }, i) => {
    const wanted = metrics_to_record[i];
    if (value !== null) return [el('code', name + basis(kernel, launches)), figure(value), unit];
    return [el('code', name), wanted ? 'not counted' : absent(name), wanted && el('span.wraps', 'To get it: ', el('code', recordLine(wanted)))];
  });
  return card('values', title, 'for one dispatch', asked.length > 0 && table(['Your metric', '>Value', ''], asked), el('div.pair', values, metrics));
}
