import { href } from '../lib/address.js';
import { call, get, segment } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, json, sentence } from '../lib/format.js';
import { confirm } from '../ui/dialog.js';
import { button, card, field, muted, options, tag } from '../ui/parts.js';
import { table } from '../ui/table.js';
import { applied, change, ifMatch, nodePath } from './config-change.js';

const PER_TYPE = 30;

export function treeTab(page, node) {
  let types, tree;
  let chosen = page.params.object;
  let filter = '';

  const typeOf = name => types.find(t => t.type === name);
  const collection = type => nodePath(node) + (type === 'node' ? '' : `/${type}${typeOf(type).named_by ? 's' : ''}`);
  const pathOf = o => collection(o.type) + (o.type !== 'node' && typeOf(o.type).named_by ? `/${segment(o.name)}` : '');
  const attributesField = initial => field('Attributes', h('textarea', { name: 'body', rows: 10, spellcheck: 'false', initial }), 'In JSON or YAML.');
  const query = dryRun => ({ dry_run: dryRun, timeout: '30s' });

  const edit = o => change(page, {
    title: `Edit ${o.type} ${o.name ?? ''}`,
    fields: attributesField(JSON.stringify(o.attributes, null, 2)),
    send: ({ body }, dryRun) => call('PUT', pathOf(o), { body, query: query(dryRun), headers: ifMatch(o.version) }),
  });

  const add = () => change(page, {
    title: `Add to node ${node}`,
    verb: 'Add',
    fields: [
      field('Type', h('select', { name: 'type' }, options(types.filter(t => t.parent === 'node' && t.named_by).map(t => t.type), 'agent'))),
      field('Name', h('input', { name: 'name', required: true, autocomplete: 'off' }), 'For a link or an aspect, its type.'),
      attributesField('{}'),
    ],
    send: ({ type, name, body }, dryRun) => call('POST', collection(type), { body, query: { ...query(dryRun), name } }),
  });

  const remove = o => confirm(page, `Remove ${o.type} ${o.name ?? ''}?`, `Node ${node} stops running it. The history can bring back its declaration, but not its state.`,
    'Remove', async () => applied(await call('DELETE', pathOf(o), { headers: ifMatch(o.version) })));

  function entry(o, current) {
    const to = href('config', { node, object: o.id });
    const onclick = event => { // stays in this view, to keep the filter and the place in the list
      event.preventDefault();
      history.replaceState(null, '', to);
      chosen = o.id;
      page.redraw();
    };
    return h('a', { href: to, onclick, 'aria-current': o === current && 'true' }, o === tree ? `Node ${node}` : o.name ?? o.type);
  }

  function branches(current) {
    const found = (tree.children ?? []).filter(o => o.id.toLowerCase().includes(filter));
    const agentsLast = ([a], [b]) => (a === 'agent') - (b === 'agent');
    return [...Map.groupBy(found, o => o.type)].sort(agentsLast).map(([type, list]) => h('div', { key: type },
      h('h3', sentence(typeOf(type)?.key ?? type)),
      h('ul', list.slice(0, PER_TYPE).map(o => h('li', { key: o.id }, entry(o, current))),
        list.length > PER_TYPE && h('li', h('small', `and ${count(list.length - PER_TYPE)} more`)))));
  }

  function oninput(event) {
    filter = event.target.value.toLowerCase();
    page.redraw();
  }

  return {
    // A tree can be large, so it is read again only when the history has grown.
    async load() {
      types ??= await get('config/types');
      const version = (await get(`${nodePath(node)}/history`)).at(-1)?.version;
      if (!tree || tree.version !== version) tree = await get(nodePath(node));
      return tree;
    },
    render() {
      const o = tree.children?.find(child => child.id === chosen) ?? tree;
      return h('.split',
        h('nav.card.tree', { 'aria-label': 'Objects' }, h('input', { type: 'search', placeholder: 'Filter', 'aria-label': 'Filter', oninput }), entry(tree, o), branches(o)),
        card([sentence(o.type), ' ', h('span.name', o.name)], {
          key: o.id,
          note: `version ${o.version}`,
          actions: [button('Edit…', () => edit(o)), o === tree ? button('Add…', add) : button('Remove…', () => remove(o), { class: 'danger' })],
        }, attributes(o, typeOf(o.type))));
    },
  };
}

function attributes(o, type) {
  const help = new Map(type?.attributes?.map(a => [a.key, a.help]));
  const declared = new Map(Object.entries(o.attributes ?? {}));
  const inForce = new Map(Object.entries(o.in_force ?? {}));
  return table([...new Set([...declared.keys(), ...inForce.keys()])], { key: key => key, none: 'Nothing is set' },
    ['Attribute', key => key],
    ['Value', key => [declared.has(key) && h('code.block', json(declared.get(key), 2), ' '),
      inForce.has(key) && [h('code.muted', inForce.get(key).value), tag(inForce.get(key).source)]], 'prose'],
    ['Meaning', key => muted(help.get(key)?.split('`').map((part, i) => (i % 2 ? h('code', part) : part))), 'prose']);
}
