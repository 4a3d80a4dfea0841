// The society as the node's overview last gave it, with the rates since the one before.

import { get } from './api.js';
import { sum } from './format.js';
import { History } from './series.js';

export const isLive = node => node.status === 'alive' || node.status === 'draining';

// isBehind passes over the few messages that any busy agent has in its mailbox.
export const isBehind = agent => agent.backlog >= (agent.rate > 0 ? 10 : 2);

export class Society {
  history = new History();
  nodes = [];

  async load() {
    const { society, node, time, nodes, busiest, backlogged } = await get('overview');
    nodes.sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
    for (const each of nodes) this.#measure(each);
    Object.assign(this, { name: society, self: node, time: Date.parse(time), nodes, busiest, backlogged });
    if (nodes.some(n => n.rate != null)) this.history.record('rate', sum(nodes, n => n.rate));
    this.history.record('backlog', sum(nodes, n => n.queues.mailboxes));
  }

  #measure(node) {
    if (node.silent || !node.time) return;
    const stamp = Date.parse(node.time);
    node.rate = this.history.rate(`rate ${node.name}`, node.handled, stamp);
    node.sendRate = this.history.rate(`sent ${node.name}`, node.sent, stamp);
    for (const way of node.traffic) way.rate = this.history.rate(JSON.stringify([node.name, way.to]), way.messages, stamp);
    for (const [name, length] of Object.entries(node.queues)) this.history.record(`${name} ${node.name}`, length);
  }

  get live() {
    return this.nodes.filter(isLive);
  }

  member(name) {
    return this.nodes.find(node => node.name === name);
  }
}
