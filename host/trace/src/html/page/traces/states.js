// What a wave can be doing, in the order of `steps::State`. Each key is a colour in theme.css.

const STATES = [
  { key: 'matrix', name: 'matrix' },
  { key: 'vector', name: 'vector ALU' },
  { key: 'memory', name: 'memory issue' },
  { key: 'lds', name: 'LDS issue' },
  { key: 'scalar', name: 'scalar' },
  { key: 'stall', name: 'pipe stall' },
  { key: 'wait', name: 'wait' },
  { key: 'barrier', name: 'barrier' },
  { key: 'idle', name: 'not ready' },
];
const STALL = STATES.findIndex(({ key }) => key === 'stall');
const IDLE = STATES.findIndex(({ key }) => key === 'idle');

/** @param {string} pipe */
const pipeColour = (pipe) => (pipe === 'vector_memory' ? 'memory' : pipe);

/** @param {string | null} cause */
function causeColour(cause) {
  if (cause === 'pipe_stall') return 'stall';
  if (cause === 'barrier') return 'barrier';
  return ['vector_memory', 'lds', 'scalar_memory', 'unknown_wait'].includes(cause ?? '') ? 'wait' : 'idle';
}

/** @param {string} colour @param {Child} label */
const swatch = (colour, label) => el('span.keyed', el(`i.swatch.${colour}`), label);

/** @param {Names} names @param {string | null} cause */
const causeLabel = (names, cause) => cause && swatch(causeColour(cause), names.causes[cause]);
