import { go } from '../lib/address.js';
import { parse, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { confirm, dialog } from '../ui/dialog.js';
import { button, code, field, options } from '../ui/parts.js';

export function agentActions(page, agent) {
  const targets = page.society.nodes.filter(n => n.status === 'alive' && n.name !== agent.node).map(n => n.name);
  return [
    button('Ask…', () => ask(page, agent)),
    button('Move…', () => move(page, agent, targets), { disabled: !targets.length, title: !targets.length && 'No other node is alive' }),
    button('Stop…', () => stop(page, agent), { class: 'danger' }),
  ];
}

const move = (page, { name }, targets) => dialog(page, {
  title: `Move ${name}`,
  body: field('To node', h('select', { name: 'node' }, options(targets)), 'Its state, mail and timers go with it.'),
  verb: 'Move',
  async submit({ node }) {
    await post('move', { agent: name, node });
    return `Moved ${name} to ${node}.`;
  },
});

function bodyOf(text) {
  try {
    return text.trim() ? parse(text) : undefined;
  } catch (error) {
    throw new Error(`The message is not JSON: ${error.message}`);
  }
}

function ask(page, { name, types = [] }) {
  let reply;
  dialog(page, {
    title: `Ask ${name}`,
    verb: 'Ask',
    body: () => [
      field('Type', h('input', { name: 'type', required: true, list: 'types', autocomplete: 'off', spellcheck: 'false' }), 'A message type, such as Get or string.'),
      h('datalist', { id: 'types' }, options(types)),
      field('Message', h('textarea', { name: 'body', rows: 4, spellcheck: 'false' }), 'In JSON. Leave it empty for the zero value.'),
      reply !== undefined && h('.field', { role: 'status' }, h('span', 'Reply'), code(reply)),
    ],
    async submit({ type, body }) {
      reply = undefined;
      reply = await post('ask', { to: name, type, body: bodyOf(body) }, { timeout: '10s' });
    },
  });
}

const stop = (page, { name }) => confirm(page, `Stop ${name}?`,
  'Its state is lost, it leaves the configuration, and its mail returns to the senders.', 'Stop', async () => {
    await post('stop', { agent: name });
    go('agents');
    return `Stopped ${name}.`;
  });
