import { post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, counted } from '../lib/format.js';
import { isLive } from '../lib/society.js';
import { attempt, confirm } from '../ui/dialog.js';
import { button, meter, muted, nodeLink } from '../ui/parts.js';

export const nodeAction = (page, node) => (isLive(node)
  ? button('Drain…', () => drain(page, node), { class: 'danger', disabled: node.status === 'draining' })
  : button('Forget…', () => forget(page, node), { class: 'danger' }));

function drain(page, { name, agents }) {
  const own = name === page.society.self ? ' It serves this page, which will then be disconnected.' : '';
  confirm(page, `Drain node ${name}?`, `It moves ${counted(agents, 'agent')} to other nodes, and then shuts down.${own}`, 'Drain', () => {
    // The dialog closes now, so that the progress can be seen.
    attempt(page, () => post('drain', { node: name }).then(() => `Drained node ${name}.`));
    return `Draining node ${name}.`;
  });
}

const forget = (page, { name }) => confirm(page, `Forget node ${name}?`,
  'The society stops waiting for it, and its declared agents start afresh elsewhere. Do this only if the node is gone for good.', 'Forget', async () => {
    await post('forget', { node: name });
    return `Forgot node ${name}.`;
  });

export function drainProgress({ name, drain, moves }) {
  if (!drain) return null;
  const all = drain.moved + drain.left;
  return h('section.card.progress', { key: `drain ${name}` },
    h('p', 'Draining node ', nodeLink(name), ': ', `${count(drain.moved)} of ${counted(all, 'agent')} moved. `,
      moves.length > 0 && muted(`The move of ${moves[0].agent} is waiting for ${moves[0].waitsFor}.`)),
    meter(all ? drain.moved / all : 1, `Drain of ${name}`, 'warn'));
}
