// All that is known of the instruction that is chosen in the listing.

/** @param {Scene} scene @param {Row} row */
function relations(scene, row) {
  const isRow = (/** @type {Site} */ site) => site.address === row.address && site.code_object === row.object;
  const { waits, barriers } = scene.dispatch;
  const [wait, barrier] = [waits.find(isRow), barriers.find(isRow)];
  /** @param {Site} site @param {Access} access */
  const tie = (site, { distance_instructions, latency_cycles }) => el('li', briefLink(scene, site), el('div.note.small',
    `${counted(Math.round(distance_instructions), 'instruction')} apart`, latency_cycles !== null && `, latency ${counted(Math.round(latency_cycles), 'cycle')}`));
  /** @param {string} title @param {HTMLElement[]} items */
  const list = (title, items) => items.length > 0 && el('div', el('h3', title), el('ul', ...items));
  const skew = barrier && el('div.note.small', `waves arrive ${whole(barrier.skew_cycles.mean)} cycles apart`);
  const place = (/** @type {number} */ address) => addressLink(scene, String(address), address, row.object);
  const branch = scene.dispatch.branches.find(isRow);
  const taken = branch && el('div.note.small', `taken ${whole(branch.taken)} of ${counted(branch.executions, 'time')}`);
  return [
    wait && list(`Waits for ${counted(wait.awaited_count, 'access', 'accesses')}`, wait.awaited.map((access) => tie(access, access))),
    list('Awaited by', waits.flatMap((other) => other.awaited.filter(isRow).map((access) => tie(other, access)))),
    typeof barrier?.meets === 'number'
      ? list('It waits for a group that comes to barrier', [el('li', place(barrier.meets), skew)])
      : barrier?.late_at && list('The last wave was delayed most by', [el('li', siteLink(scene, barrier.late_at), skew)]),
    row.target !== null && list('Branches to', [el('li', place(row.target), taken)]),
  ];
}

/** @param {Timeline} timeline */
function runTools(timeline) {
  if (timeline.marks.length === 0) return el('p.note', 'The timeline has no run of it.');
  const tools = el(
    'div.tools',
    button('Typical', () => timeline.zoomToMark(TYPICAL), 'Typical run (Enter)'),
    button('Longest', () => timeline.zoomToMark(1), 'Longest run'),
    button('←', () => timeline.stepMark(-1), 'Previous run (P)'),
    button('→', () => timeline.stepMark(1), 'Next run (N)'),
  );
  return el('div', el('h3', `${counted(timeline.marks.length, 'run')} underlined in the timeline`), tools);
}

/** @param {Scene} scene @param {number} index @param {Timeline | null} timeline @returns {Child[]} */
function inspect(scene, index, timeline) {
  const row = scene.trace.rows[index];
  if (!row) return [el('p.note', 'Choose an instruction, here or in the timeline.')];
  const [path, text] = row.source === null ? [] : scene.trace.listing.sources[row.source];
  /** @param {string} name @param {...Child} value */
  const entry = (name, ...value) => [el('dt', name), el('dd', ...value)];
  const { delay } = row;
  const isModelled = scene.dispatch.matrix_modelled && /^v_s?mfma|^v_s?wmma/.test(row.text);
  const facts = row.runs === 0 ? el('p.note', 'It leaves no token in a trace.') : el(
    'dl',
    ...entry('Exposed', share(scene, row.exposed), ' ', causeLabel(scene.names, row.cause)),
    ...entry('Busy', share(scene, row.busy), isModelled && modelled(MATRIX_MODEL)),
    ...entry('Delay', `${figure(row.waited / row.runs)} cycles a run`),
    ...(delay ? entry('', `median ${whole(delay.median)}, 90% within ${whole(delay.p90)}`) : []),
    ...(delay?.first_trip === undefined ? [] : entry('', `${whole(delay.first_trip)} on a wave's first trip`)),
  );
  const source = path && having(el('p.note.small', fileAndLine(path), text && el('code', ` ${text}`)), { title: path });
  return [el('code.title', `${row.address} ${row.text}`), source, facts, timeline && runTools(timeline), ...relations(scene, row)];
}
