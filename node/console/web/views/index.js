import { heading, nothing } from '../ui/parts.js';
import { agent } from './agent.js';
import { agents } from './agents.js';
import { config } from './config.js';
import { flows } from './flows.js';
import { letters } from './letters.js';
import { map } from './map.js';
import { node } from './node.js';
import { nodes } from './nodes.js';
import { pipelines } from './pipelines.js';
import { queue, queues } from './queues.js';
import { routes } from './routes.js';
import { topics } from './topics.js';

const views = new Map(Object.entries({ agent, agents, config, flows, letters, map, node, nodes, pipelines, queue, queues, routes, topics }));

const unknown = () => ({ title: 'Not found', render: () => [heading('Not found'), nothing('The console has no such view')] });

export const viewNamed = name => views.get(name) ?? unknown;

// An entry is marked for its own view, and for the one in also.
export const menu = [
  [{ name: 'map', title: 'Map' }, { name: 'agents', title: 'Agents', also: 'agent' }, { name: 'nodes', title: 'Nodes', also: 'node' }],
  [
    { name: 'topics', title: 'Topics' }, { name: 'queues', title: 'Queues', also: 'queue' }, { name: 'routes', title: 'Routes' },
    { name: 'pipelines', title: 'Pipelines' }, { name: 'flows', title: 'Flows' },
  ],
  [{ name: 'letters', title: 'Dead letters' }, { name: 'config', title: 'Configuration' }],
];
