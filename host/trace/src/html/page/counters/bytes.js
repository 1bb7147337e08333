// The path of a counted kernel's bytes, from the memory through the caches to the compute units.

/** The rate of a unit's bytes. Without a peak the unit has no load, but the bytes and the time still give a rate.
 * @param {KernelCounters} kernel @param {string} unit @param {(Figure | null)[]} flows */
function byteRate({ units, nanoseconds, invalid }, unit, flows) {
  const isInvalid = Object.keys(invalid).some((name) => name.toLowerCase() === unit);
  if (!flows.some(Boolean) || nanoseconds.count === 0 || nanoseconds.mean === 0 || isInvalid) return false;
  const moved = flows.reduce((sum, flow) => sum + (flow?.value ?? 0), 0);
  const rate = units.find((load) => load.unit === unit)?.bytes_per_second ?? (1e9 * moved) / nanoseconds.mean;
  return `${flows.every(Boolean) ? '' : 'at least '}${perSecond(rate, 'B')}`;
}

/** @param {KernelCounters} kernel */
function bytesCard(kernel) {
  const { figures } = kernel;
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
  /** @param {string} name @param {Figure | null} hits @param {string | false} rate */
  const level = (name, hits, rate) => {
    return el('li.level', el('strong', name), el('span', listed([hits && `${percent(hits.value, 100)} hits${basis(kernel, hits.launches)}`, rate])));
  };
  const path = el(
    'ol.path',
    level('L1, in each compute unit', figures.l1_hit_percent, false),
    between(figures.l2_read_bytes, figures.l2_written_bytes),
    level('L2', figures.l2_hit_percent, byteRate(kernel, 'l2', [figures.l2_read_bytes, figures.l2_written_bytes])),
    between(figures.read_bytes, figures.written_bytes),
    level('Memory, and any cache before it', null, byteRate(kernel, 'memory', [figures.read_bytes, figures.written_bytes])),
  );
  return card('bytes', 'Path of the bytes', 'for one dispatch', path);
}
