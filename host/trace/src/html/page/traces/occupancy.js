// Resident waves over time, and what limits them.

/** @param {Occupancy} occupancy @param {string} resource */
function need({ vgprs, sgprs, lds_bytes, workgroup_size }, resource) {
  /** @type {Record<string, string>} */
  const needs = {
    vgprs: `${vgprs} a lane`,
    sgprs: `${sgprs} a wave`,
    lds: `${figure((lds_bytes ?? 0) / 1024)} KiB a workgroup`,
    workgroup_size: `${workgroup_size} work-items`,
  };
  return needs[resource] ?? '';
}

/** A column for each equal part of `cycles`.
 * @param {number[]} values @param {number} top @param {number} cycles @param {(value: number) => string} say */
function timeColumns(values, top, cycles, say) {
  return values.map((value, i) => having(sized('i', 'height', value / top), {
    title: `${say(value)} from cycle ${whole((cycles * i) / values.length)}`,
  }));
}

/** @param {Dispatch} dispatch */
function occupancyChart({ occupancy, cycles }) {
  const room = occupancy.limits[occupancy.limited_by[0]];
  const top = Math.ceil(Math.max(occupancy.peak, room ?? 1, ...occupancy.timeline));
  const columns = timeColumns(occupancy.timeline, top, cycles, (waves) => `${figure(waves)} waves a SIMD`);
  const limit = room ? fill(sized('span.limit', 'bottom', room / top), `room for ${figure(room)}`) : null;
  const plot = having(el('div.columns', ...columns, limit), { role: 'img', 'aria-label': `Waves a SIMD over time: ${occupancy.timeline.join(', ')}` });
  const scale = el('div.scale', el('span', String(top)), el('span', '0'));
  return el('div.chart', scale, plot, el('div.span', el('span', '0'), el('span', counted(cycles, 'cycle'))));
}

/** @param {Scene} scene */
function occupancyCard({ names, dispatch, trace }) {
  const { occupancy } = dispatch;
  if (occupancy.timeline.length === 0) return null;
  const rows = Object.entries(occupancy.limits).map(([resource, waves]) => {
    const limits = occupancy.limited_by.includes(resource);
    const meter = el('span.meter', sized(limits ? 'i.stall' : 'i.idle', 'width', waves / occupancy.limits.wave_slots));
    return [el(limits ? 'strong' : 'span', names.resources[resource]), need(occupancy, resource), figure(waves), meter];
  });
  const why = "Worked out from the kernel's needs and AMD's published sizes.";
  const limits = rows.length > 0
    ? el('div', el('h3', 'What there is room for', modelled(why)), table(['Resource', 'The kernel takes', '>Waves a SIMD', ''], rows))
    : el('p.note', 'Without the code object, what limits it is not known.');
  const scratch = occupancy.scratch_bytes ? el('p.bad', `Each lane has ${whole(occupancy.scratch_bytes)} bytes of scratch memory, for spills or private arrays.`) : null;
  const mean = dispatch.cut_off ? ', as far as each trace goes:' : `: mean ${occupancy.mean.toFixed(1)},`;
  const note = `waves a SIMD on the traced engines' ${trace.unit}s that ran any${mean} peak ${occupancy.peak}`;
  return card('occupancy', 'Occupancy', note, el('div.pair', occupancyChart(dispatch), el('div', limits, scratch)));
}
