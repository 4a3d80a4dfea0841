import { post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clock, counted } from '../lib/format.js';
import { attempt, confirm, dialog } from '../ui/dialog.js';
import { agentLink, button, card, empty, field, muted, problem, status } from '../ui/parts.js';
import { payload } from '../ui/payload.js';
import { number, table } from '../ui/table.js';

// stepper shows what a node's stepper holds. state is null if it has none.
export function stepper(page, node, state) {
  if (state instanceof Error) return card('Stepper', {}, problem(state));
  if (!state) {
    return card('Stepper', {}, empty('This node has no stepper', 'It holds the messages for an agent, and lets them go one by one. Add it with ',
      h('code', `rove config add aspect stepper --node ${node}`), '.'));
  }
  const order = (verb, body) => post(`aspects/stepper/${verb}`, body, { node });
  const letGo = (verb, body) => () => attempt(page, async () => `Let ${counted((await order(verb, body)).passed ?? 0, 'message')} go.`);
  const holding = state.all ? ['every receiver', ...state.except ? [state.except.join(', ')] : []].join(' but ') : state.holding?.join(', ');

  const hold = () => dialog(page, {
    title: 'Hold messages',
    body: field('For agent', h('input', { name: 'to', required: true, autocomplete: 'off' }), `What node ${node} sends it from now on waits here.`),
    verb: 'Hold',
    submit: ({ to }) => order('hold', { to }).then(() => `Holding the messages for ${to}.`),
  });
  const holdAll = () => confirm(page, 'Hold all messages?', `Nothing that the agents of node ${node} send arrives until you let it go.`, 'Hold all',
    () => order('hold', { all: true }).then(() => 'Holding all messages.'));

  return card('Stepper', {
    note: holding && [status('holding'), h('span.name', `for ${holding}`), counted(state.held, 'message')],
    actions: [
      button('Hold…', hold), button('Hold all…', holdAll),
      button('Step', letGo('step', { all: true }), { disabled: !state.held }),
      button('Release', letGo('release', { all: true }), { disabled: !holding && !state.held }),
    ],
  }, table(state.messages, { key: m => JSON.stringify([m.from, m.to, m.seq]), none: 'No message is held', most: 20 },
    ['Since', m => muted(clock(m.since))], ['From', m => agentLink(m.from)], ['To', m => agentLink(m.to)],
    number('Number', m => m.seq), ['Type', m => m.type], ['Message', m => payload(m.body), 'prose']));
}
