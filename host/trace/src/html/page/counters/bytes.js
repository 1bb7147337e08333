// The path of a counted kernel's bytes, from the memory through the caches to the compute units.

/** @param {KernelCounters} kernel */
function bytesCard(kernel) {
  const { figures, units } = kernel;
  const flows = [figures.read_bytes, figures.written_bytes, figures.l2_read_bytes, figures.l2_written_bytes];
  if (![...flows, figures.l1_hit_percent, figures.l2_hit_percent].some(Boolean)) return null;
  const most = Math.max(1, ...flows.map((flow) => flow?.value ?? 0));

  /** @param {string} verb @param {string} arrow @param {Figure | null} flow */
  const direction = (verb, arrow, flow) => el(
    'div',
    el('div.spread', el('span.note', `${arrow} ${verb}`), flow ? el('span', el('strong', bytes(flow.value)), basis(kernel, flow.launches)) : el('span.note', 'not known')),
    el('span.meter', flow !== null && flow.value > 0 && sized('i.memory', 'width', flow.value / most)),
  );
  /** @param {Figure | null} read @param {Figure | null} written */
  const between = (read, written) => el('li.flow', direction('read', '↑', read), direction('written', '↓', written));
  /** @param {string} name @param {string} unit @param {Figure | null} hits */
  const level = (name, unit, hits) => {
    const load = units.find((it) => it.unit === unit);
    const rate = typeof load?.bytes_per_second === 'number' && `${load.is_lower_bound ? 'at least ' : ''}${perSecond(load.bytes_per_second, 'B')}`;
    return el('li.level', el('strong', name), el('span', listed([hits && `${percent(hits.value, 100)} hits${basis(kernel, hits.launches)}`, rate])));
  };
  const path = el(
    'ol.path',
    level('L1, in each compute unit', 'l1', figures.l1_hit_percent),
    between(figures.l2_read_bytes, figures.l2_written_bytes),
    level('L2', 'l2', figures.l2_hit_percent),
    between(figures.read_bytes, figures.written_bytes),
    level('Memory, and any cache before it', 'memory', null),
  );
  return card('bytes', 'Path of the bytes', 'for one dispatch', path);
}
