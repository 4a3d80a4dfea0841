import { get, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { attempt, confirm } from '../ui/dialog.js';
import { button, card, problem } from '../ui/parts.js';
import { differences } from './config-change.js';

const gist = outcomes => JSON.stringify(outcomes?.map(o => [o.node, o.differences, o.error]));

export function fileTab(page) {
  let exported, text, outcomes;
  const send = (verb, file) => post(`config/${verb}`, file, { name: 'console.yaml' });

  async function compare() {
    const asked = text;
    const found = await send('diff', asked).catch(error => [{ node: '', error: error.message }]);
    if (asked === text) outcomes = found;
  }

  const apply = shown => confirm(page, 'Apply this file to all nodes?', 'Each makes the changes that are listed for it.', 'Apply', async () => {
    // A file carries no version, so it would undo whatever has changed since its differences were shown.
    outcomes = await send('diff', text);
    if (gist(outcomes) !== gist(shown)) throw new Error('The differences have changed, so nothing was applied. Cancel, and read them again.');
    const done = await send('apply', text);
    const failed = done.filter(o => o.error);
    outcomes = null;
    if (failed.length) throw new Error(failed.map(o => `Node ${o.node}: ${o.error}`).join('\n'));
    return 'Applied the file.';
  });

  function oninput(event) {
    [text, outcomes] = [event.target.value, null];
    page.redraw();
  }

  return {
    // It is read once, so that nothing replaces what has been typed.
    async load() {
      exported ??= await get('config/export');
      text ??= exported.file;
      return exported;
    },
    render: () => [
      exported.missing?.length > 0 && problem(`This file lacks ${exported.missing.join(', ')}, which did not answer.`, 'warn'),
      exported.notes?.map(note => problem(note, 'warn')),
      card('All nodes as one file', {
        actions: [
          button('Show differences', () => attempt(page, compare)),
          button('Apply…', () => apply(outcomes), { class: 'solid', disabled: !outcomes?.some(o => o.differences) || outcomes.some(o => o.error) }),
        ],
      }, h('.inset.field', h('textarea', { rows: 20, spellcheck: 'false', 'aria-label': 'The society file', initial: text, oninput }))),
      outcomes?.map(o => (o.node ? card(`Node ${o.node}`, {}, problem(o.error) || differences(o.differences)) : problem(o.error))),
    ],
  };
}
