// Uses a simulated capture's page as a reader would. .ci/checks/html appends it to the page and reads the verdict.

function testPage() {
  const one = (selector) => document.querySelector(selector);
  const check = (holds, statement) => {
    if (!holds) throw new Error(`it is not so that ${statement}`);
  };
  const press = (selector, key) => one(selector).dispatchEvent(new KeyboardEvent('keydown', { key }));
  const chosenAddress = () => one('#listing [aria-selected=true] span').textContent;
  const shownAddress = () => one('#timeline .status').textContent.split(' ')[0];
  const picture = () => (shownTimeline.draw(), one('.lanes canvas').toDataURL());
  const { report } = JSON.parse(one('#data').textContent);
  const [dispatch] = report.dispatches;
  const { trace } = shownTimeline;

  check(one('#simulated').offsetHeight > 0, 'the banner shows');
  check(one('h1').textContent.includes(dispatch.kernel), 'the title names the kernel');
  const marks = document.querySelectorAll('.disturbed');
  check(marks.length === 2 * dispatch.disturbed.length, 'a disturbed trace and its counters are marked, and no others');
  check([...marks].every((mark) => mark.textContent.includes('another stream')), 'a mark gives its reason');
  for (const id of ['time', 'loops', 'occupancy', 'counters']) check(one(`#${id}`), `there is a section ${id}`);
  check(document.querySelectorAll('.findings li').length === dispatch.findings.length, 'every finding shows');
  check(chosenAddress() === String(dispatch.hotspots[0].address), 'the listing opens at the costliest instruction');
  check(trace.rows.every((row, i) => trace.runsOf(i).length === row.runs), 'the timeline has each run that the listing counts');
  check(trace.waves.every(({ steps, end }) => Math.abs(steps.start.at(-1) - end) < trace.cycles / 10), 'steps last as long as their waves');

  press('.lanes canvas', '0');
  const fitted = picture();
  press('.lanes canvas', 'w');
  check(shownTimeline.width === trace.cycles / 2 && picture() !== fitted, 'W zooms in');
  press('.lanes canvas', '0');
  check(picture() === fitted, '0 fits');

  press('.lines', 'ArrowUp');
  press('.lines', 'Enter');
  check(shownAddress() === chosenAddress(), 'the timeline follows the listing');
  const before = chosenAddress();
  press('.lanes canvas', 'ArrowLeft');
  check(shownAddress() === chosenAddress() && chosenAddress() !== before, 'the listing follows the timeline');
  one('#loops .link').click();
  check(shownAddress() === String(dispatch.loops[0].back_edge), 'a loop leads to its branch');

  const light = picture();
  one('#theme').click();
  check(picture() !== light, 'the timeline takes the other theme');

  let isRefused = false;
  try {
    el('div').innerHTML = '<b>';
  } catch {
    isRefused = true;
  }
  check(isRefused, 'the policy refuses to make markup of a string');
}

try {
  testPage();
  document.body.dataset.verdict = 'passed';
} catch (error) {
  document.body.dataset.verdict = error.message;
}
