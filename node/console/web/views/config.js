// A node's configuration: its tree and its history. A file is for all nodes at once.

import { go, href } from '../lib/address.js';
import { h } from '../lib/dom.js';
import { heading, options, tabs } from '../ui/parts.js';
import { fileTab } from './config-file.js';
import { historyTab } from './config-history.js';
import { treeTab } from './config-tree.js';

const parts = new Map([['tree', ['Tree', treeTab]], ['history', ['History', historyTab]], ['file', ['Society file', fileTab]]]);

export function config(page) {
  const node = page.params.node ?? page.society.self;
  const tab = parts.has(page.params.tab) ? page.params.tab : 'tree';
  const part = parts.get(tab)[1](page, node);
  const names = () => page.society.live.map(n => n.name);
  return {
    title: 'Configuration',
    load: part.load,
    render: data => [
      heading('Configuration', 'What is declared. A change takes effect while the node runs.',
        tab !== 'file' && h('select', { 'aria-label': 'Node', onchange: event => go('config', { node: event.target.value, tab }) },
          options(names().map(name => [name, `Node ${name}`]), node))),
      tabs('Parts of the configuration', [...parts].map(([name, [title]]) => [title, href('config', { node, tab: name }), name === tab])),
      part.render(data),
    ],
  };
}
