import { call, get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clock, cut } from '../lib/format.js';
import { button, card, nothing, tag } from '../ui/parts.js';
import { change, differences, ifMatch, nodePath } from './config-change.js';

export function historyTab(page, node) {
  const rollBack = version => change(page, {
    title: `Roll node ${node} back to version ${version}`,
    fields: h('p', 'Its tree becomes what it was then, as a new version.'),
    verb: 'Roll back',
    danger: true,
    send: (_, dryRun, seen) => call('POST', `${nodePath(node)}/rollback`,
      { body: { version }, query: { dry_run: dryRun }, headers: dryRun ? {} : ifMatch(seen) }),
  });

  return {
    load: async () => (await get(`${nodePath(node)}/history`)).toReversed(),
    render: versions => (!versions.length ? nothing('No versions yet') : versions.map((v, age) =>
      card(`Version ${v.version}`, {
        note: [h('span', clock(v.time)), h('span', cut(v.cause, 100)), age === 0 && tag('current')],
        actions: age > 0 && button('Roll back to this…', () => rollBack(v.version)),
      }, v.differences && differences(v.differences)))),
  };
}
