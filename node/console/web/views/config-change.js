// Every change is first tried, and shown as a list of differences.

import { segment } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { cut, json } from '../lib/format.js';
import { dialog } from '../ui/dialog.js';
import { muted, tag } from '../ui/parts.js';
import { table } from '../ui/table.js';

export const nodePath = node => `config/nodes/${segment(node)}`;
export const ifMatch = version => ({ 'If-Match': `"${version}"` });

const value = (element, v) => v !== undefined && h(element, h('code', cut(json(v), 400)));

export const differences = list => table(list, { none: 'Nothing changes', most: 50 },
  ['Object', d => h('span.name', d.object)],
  ['Attribute', d => d.attribute ?? muted(d.new === undefined ? 'removed' : 'added')],
  ['Change', d => [value('del.bad', d.old), ' ', value('ins.good', d.new),
    d.next_start && tag('at the next start', 'warn'), d.overridden_by && tag(`overridden by ${d.overridden_by}`, 'warn')], 'prose']);

// change opens a dialog that reviews before it applies. send(values, dryRun, seen) makes the request;
// seen is the node's version at the review.
export function change(page, { title, fields, verb = 'Apply', danger, send }) {
  let reviewed; // what the present values would do
  let edits = 0;
  dialog(page, {
    title, danger, wide: true,
    body: () => [fields, reviewed && differences(reviewed.differences)],
    verb: () => (reviewed ? verb : 'Review'),
    edited() {
      reviewed = null;
      edits++;
    },
    async submit(values) {
      if (reviewed) {
        return applied(await send(values, false, reviewed.version).catch(error => {
          if (error.class === 'stale') reviewed = null;
          throw error;
        }));
      }
      const asked = edits;
      const outcome = await send(values, true);
      if (asked === edits) reviewed = outcome;
    },
  });
}

export function applied({ node, version, error }) {
  if (error) throw new Error(`Node ${node} has stored the change, but not followed it: ${error}`);
  return `Node ${node} is at version ${version}.`;
}
