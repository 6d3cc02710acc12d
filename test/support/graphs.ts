import { UndirectedGraph } from 'graphology';
import { Matrix, solve } from 'ml-matrix';
import { seededRandom } from '../../bench/support/records.ts';

const linked = (name, rest = {}) => ({
  kind: 'agent',
  name,
  description: `A ${name}.`,
  properties: { name: { type: 'string' }, links: { type: 'array', items: { type: 'string' }, 'x-edge': 'links' } },
  ...rest,
});

/** Things are private, places are shared, and vaults are shared among auditors. */
export const GRAPH_ENTITIES = [
  linked('Thing'),
  linked('Place', { visibility: 'tenant' }),
  linked('Vault', { visibility: 'tenant', roles: ['auditor'] }),
];

let tenants = 0;

/** Two members and an auditor of a new tenant. */
export async function newTeam(server) {
  const tenant = `team-${++tenants}`;
  return {
    tenant,
    ann: await server.user(tenant, 'ann'),
    bob: await server.user(tenant, 'bob'),
    eve: await server.user(tenant, 'eve', ['member', 'auditor']),
  };
}

async function send(user, path, body) {
  const reply = await user.post(path, body);
  if (reply.status !== 200) throw new Error(reply.text);
  return reply.body;
}

export const ask = (user, query) => send(user, '/v1/query', { query });

/** Takes records, or only their names. */
export const save = (user, records, entity = 'Thing') =>
  send(
    user,
    `/v1/entities/${entity}/records`,
    records.map((record) => (typeof record === 'string' ? { name: record } : record)),
  );

/** Takes edges as `from relation to`. */
export const link = (user, edges, visibility?) =>
  send(
    user,
    '/v1/edges',
    edges.map((edge) => edge.split(' ')).map(([from, relation, to]) => ({ from, relation, to, visibility })),
  );

/** Stores a graph with cycles, loops, parallel edges, missing names and hidden parts. Gives the part that Ann sees. */
export async function storeRandomGraph({ ann, bob, eve }, seed) {
  const random = seededRandom(seed * 7919);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const names = Array.from({ length: 15 + seed * 5 }, (_, n) => `v${n}`);
  const some = (count, make) => Array.from({ length: Math.floor(count) }, make);
  const seen = { names: [], edges: new Set() };

  const homes = [
    { user: ann, entity: 'Thing', visible: true, records: [] },
    { user: bob, entity: 'Place', visible: true, records: [] },
    { user: bob, entity: 'Thing', visible: false, records: [] },
    { user: eve, entity: 'Vault', visible: false, records: [] },
  ];
  for (const name of names) {
    const hasVisible = random() < 0.8;
    for (const home of [hasVisible && pick(homes.slice(0, 2)), random() < 0.4 && pick(homes.slice(2))]) {
      if (!home) continue;
      const links = some(random() * (2 + (seed % 3)), () => pick(names));
      home.records.push({ name, links });
      if (home.visible) for (const to of links) seen.edges.add(`${name} links ${to}`);
    }
    if (hasVisible) seen.names.push(name);
  }
  for (const { user, entity, records } of homes) if (records.length > 0) await save(user, records, entity);

  for (const [user, visibility] of [[ann], [bob, 'tenant'], [bob]]) {
    const edges = some(names.length / 3, () => [pick(names), pick(['likes', 'owns']), pick(names)]);
    const [[a, , b], [c]] = edges;
    const stated = [...edges, [a, 'links', b], [b, 'likes', a], [c, 'owns', c]].map((edge) => edge.join(' '));
    await link(user, stated, visibility);
    if (user === ann || visibility) for (const edge of stated) seen.edges.add(edge);
  }
  return { names: seen.names, edges: [...seen.edges].map((edge) => edge.split(' ')), pick };
}

/** As the modes see it: undirected, without loops, and with one link however many edges join two names. */
export function simpleGraph(names, edges) {
  const graph = new UndirectedGraph();
  for (const name of names) graph.addNode(name);
  for (const [from, , to] of edges) {
    if (from !== to && graph.hasNode(from) && graph.hasNode(to)) graph.mergeEdge(from, to);
  }
  return graph;
}

/** Solves (I − 0.85 P) x = 0.15 s, where a walk that has nowhere to go restarts. */
export function exactPageRank(graph, seeds) {
  const names = graph.nodes();
  const restart = (name) => (seeds.includes(name) ? 1 / seeds.length : 0);
  const chance = (from, to) => (graph.degree(from) ? graph.hasEdge(from, to) / graph.degree(from) : restart(to));
  const system = new Matrix(names.map((to) => names.map((from) => (from === to) - 0.85 * chance(from, to))));
  const scores = solve(system, Matrix.columnVector(names.map((name) => 0.15 * restart(name)))).to1DArray();
  return Object.fromEntries(names.map((name, n) => [name, scores[n]]));
}
