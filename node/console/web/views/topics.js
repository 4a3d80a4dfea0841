import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, rate, sum } from '../lib/format.js';
import { agentLink, heading, nothing, problem, some } from '../ui/parts.js';
import { plot, spark } from '../ui/plot.js';
import { MOST_ROWS, number, table } from '../ui/table.js';

export const topics = ({ history }) => ({
  title: 'Topics',
  async load() {
    const found = await get('topics', { timeout: '5s' });
    for (const topic of found.topics.slice(0, MOST_ROWS)) history.record(`rate ${topic.name}`, topic.rate);
    history.record('published', sum(found.topics, t => t.rate));
    history.rate('dropped', sum(found.topics, t => t.dropped + t.unheard));
    return found;
  },
  render: found => [
    heading('Topics', 'Every subscriber gets a copy of what is published.'),
    problem(found.problems && `Some counts are missing: ${found.problems.join('; ')}`, 'warn'),
    !found.topics.length ? nothing('No topics yet', 'A topic appears when an agent publishes or subscribes.') : [
      h('section.card.plots', plot('Published', history.points('published'), rate), plot('Dropped or unheard', history.points('dropped'), rate, 'warn')),
      h('section.card', table(found.topics, { key: t => t.name },
        ['Topic or pattern', t => h('span.name', { title: t.name }, t.name)],
        ['Publishers', t => some(t.publishers, agentLink, 2)], ['Subscribers', t => some(t.subscribers, agentLink, 2)],
        number('Rate', t => t.rate, rate), ['', t => spark(history.points(`rate ${t.name}`)), 'tight'],
        number('Published', t => t.published), number('Unheard', t => t.unheard), number('Dropped', t => t.dropped, count, 'warn'))),
    ],
  ],
});
