import { singleSourceLength } from 'graphology-shortest-path/unweighted.js';
import { Matrix } from 'ml-matrix';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import {
  ask,
  exactPageRank,
  GRAPH_ENTITIES,
  link,
  newTeam,
  save,
  simpleGraph,
  storeRandomGraph,
} from './support/graphs.ts';
import { startServer } from './support/server.ts';

let server;
beforeAll(async () => {
  server = await startServer();
  await server.put('/v1/roles/auditor', { permissions: ['data.read'] });
  await server.apply(GRAPH_ENTITIES);
});
afterAll(() => server.close());

const range = (length, make) => Array.from({ length }, (_, n) => make(n));
const namesOf = ({ rows }) => rows.map(({ name }) => name);
const quoted = (names) => names.map((name) => `"${name}"`).join(', ');

describe.each([1, 2, 3, 4, 5, 6])('on random graph %i', (seed) => {
  let ann;
  let cases;
  beforeAll(async () => {
    const team = await newTeam(server);
    ann = team.ann;
    const { names, edges, pick } = await storeRandomGraph(team, seed);
    cases = [undefined, undefined, undefined, undefined, 'links', 'likes'].map((relation) => {
      const followed = edges.filter((edge) => edge[1] === (relation ?? edge[1]));
      const chosen = new Set();
      while (chosen.size < 4) chosen.add(pick(names));
      const type = relation ? `TYPE ${relation.toUpperCase()}` : '';
      return { graph: simpleGraph(names, followed), followed, chosen: [...chosen], type };
    });
  });

  function expectRoute({ graph, followed }, names, edges) {
    const pairs = names.slice(1).map((name, n) => [names[n], name]);
    expect(pairs.filter(([a, b]) => !graph.hasEdge(a, b))).toEqual([]);
    const along = followed.filter(([from, , to]) =>
      pairs.some((pair) => `${pair.toSorted()}` === `${[from, to].sort()}`),
    );
    expect(edges.map(({ from, relation, to }) => [from, relation, to]).sort()).toEqual(along.sort());
  }

  test('GRAPH finds what graphology does, nearest first', async () => {
    for (const [n, asked] of cases.entries()) {
      const [start] = asked.chosen;
      const depth = [1, 2, 3, 20][n % 4];
      const reply = await ask(ann, `GRAPH "${start}" DEPTH ${depth} ${asked.type}`);
      const expected = Object.entries(singleSourceLength(asked.graph, start))
        .filter(([, hops]) => hops > 0 && hops <= depth)
        .sort(([a, near], [b, far]) => near - far || (a < b ? -1 : 1));
      expect(reply.rows.map((row) => [row.name, row.depth])).toEqual(expected);
      expect(reply.truncated).toBe(false);
      for (const { name, depth, path, edges } of reply.rows) {
        expect([path[0], path.at(-1), path.length]).toEqual([start, name, depth + 1]);
        expectRoute(asked, path, edges);
      }
    }
  });

  test('PATH finds every shortest route', async () => {
    for (const asked of cases) {
      const { graph, chosen, type } = asked;
      const names = graph.nodes();
      const adjacency = new Matrix(names.map((a) => names.map((b) => Number(graph.hasEdge(a, b)))));
      for (const end of chosen.slice(1)) {
        const hops = singleSourceLength(graph, chosen[0])[end];
        const { rows, notes } = await ask(ann, `PATH "${chosen[0]}", "${end}" DEPTH 4 ${type} LIMIT 1000`);
        if (!(hops <= 4)) {
          expect([rows, notes]).toEqual([[], [expect.stringContaining('No route within DEPTH 4')]]);
          continue;
        }
        // The shortest walks are the shortest routes, and a power of the adjacency matrix counts them.
        const count = adjacency.mpow(hops).get(names.indexOf(chosen[0]), names.indexOf(end));
        expect([rows.length, new Set(rows.map(({ nodes }) => `${nodes}`)).size]).toEqual([count, count]);
        for (const { nodes, edges, ...row } of rows) {
          expect([nodes[0], nodes.at(-1), nodes.length - 1, row.hops]).toEqual([chosen[0], end, hops, hops]);
          expectRoute(asked, nodes, edges);
        }
      }
    }
  });

  test('PATH joins four names by a forest that is no larger than the routes from the first', async () => {
    for (const asked of cases) {
      const { graph, chosen, type } = asked;
      const { rows, notes } = await ask(ann, `PATH ${quoted(chosen)} DEPTH 20 ${type}`);
      for (const { nodes, edges } of rows) expectRoute(asked, nodes, edges);

      const forest = simpleGraph(
        new Set([...chosen, ...rows.flatMap(({ nodes }) => nodes)]),
        rows.flatMap(({ edges }) => edges.map(({ from, relation, to }) => [from, relation, to])),
      );
      const groups = (within) => chosen.map((a) => chosen.filter((b) => b in singleSourceLength(within, a)));
      expect(groups(forest)).toEqual(groups(graph));
      const roots = new Set(groups(graph).map(([first]) => first));
      expect(forest.size).toBe(forest.order - roots.size);
      expect(notes?.length ?? 0).toBe(Math.min(roots.size - 1, 1));
      const star = groups(graph).map(([first], n) => singleSourceLength(graph, first)[chosen[n]]);
      expect(forest.size).toBeLessThanOrEqual(star.reduce((sum, hops) => sum + hops));
    }
  });

  test('RELEVANCE gives the solution of the PageRank equations', async () => {
    for (const [n, { graph, chosen, type }] of cases.entries()) {
      const seeds = chosen.slice(0, 1 + (n % 4));
      const exact = exactPageRank(graph, seeds);
      const reply = await ask(ann, `RELEVANCE ${quoted(seeds)} ${type} LIMIT 1000`);
      const related = graph.filterNodes((name) => exact[name] > 1e-7 && !seeds.includes(name));
      expect([namesOf(reply).sort(), reply.truncated]).toEqual([related.sort(), false]);
      for (const { name, score } of reply.rows) expect(score).toBeCloseTo(exact[name], 6);
      const scores = reply.rows.map(({ score }) => score);
      expect(scores).toEqual(scores.toSorted((a, b) => b - a));
    }
  });
});

describe('replies', () => {
  let ann;
  let bob;
  beforeAll(async () => {
    ({ ann, bob } = await newTeam(server));
    await save(ann, ['Ada', 'Demo', 'Apollo', 'Island']);
    await save(ann, ['demo'], 'Place');
    await link(ann, ['ada owns demo', 'ada reviews demo', 'apollo Needs demo']);
    await save(bob, ['Secret']);
    await link(bob, ['ada envies secret']);
  });

  test('a row has every edge along its path, and each record of a name is a row', async () => {
    const { rows } = await ask(ann, 'GRAPH " ADA" DEPTH 2');
    expect(rows.map(({ entity, depth }) => `${entity} ${depth}`).sort()).toEqual(['Place 1', 'Thing 1', 'Thing 2']);
    expect(rows[2]).toMatchObject({
      name: 'Apollo',
      record: { name: 'Apollo' },
      path: ['Ada', 'Demo', 'Apollo'],
      edges: [
        { from: 'Ada', relation: 'owns', to: 'Demo' },
        { from: 'Ada', relation: 'reviews', to: 'Demo' },
        { from: 'Apollo', relation: 'Needs', to: 'Demo' },
      ],
    });
  });

  test.each(['GRAPH "?"', 'PATH "Ada", "?"', 'RELEVANCE "?"'])(
    '%s reports a hidden name as a missing one',
    async (query) => {
      const hidden = await ask(ann, query.replace('?', 'Secret'));
      expect(hidden).toMatchObject({ rows: [], unresolved: ['Secret'], truncated: false });
      const missing = await ask(ann, query.replace('?', 'Absent'));
      expect(hidden.notes).toEqual(missing.notes.map((note) => note.replace('Absent', 'Secret')));
    },
  );

  test.each(['GRAPH "Ada"', 'PATH "Ada", "Demo"', 'RELEVANCE "Ada"'])(
    '%s names the visible relations',
    async (query) => {
      const { rows, notes } = await ask(ann, `${query} TYPE envies`);
      expect(rows).toEqual([]);
      const [, known] = /^There is no relation "envies"; leave out TYPE, or write one of (.*)\.$/.exec(notes[0]);
      expect(known.split(', ').sort()).toEqual(['Needs', 'links', 'owns', 'reviews']);
    },
  );

  test('a known relation that leads nowhere from here is no fault', async () => {
    expect(await ask(ann, 'GRAPH "Ada" TYPE needs')).toEqual({
      mode: 'GRAPH',
      rows: [],
      unresolved: [],
      truncated: false,
    });
  });

  test('LIMIT sets truncated only when it leaves something out', async () => {
    expect((await ask(ann, 'GRAPH "Ada" DEPTH 5 LIMIT 3')).truncated).toBe(false);
    expect(await ask(ann, 'GRAPH "Ada" DEPTH 5 LIMIT 2')).toMatchObject({
      truncated: true,
      notes: [expect.stringContaining('raise LIMIT')],
    });
  });

  test('PATH joins the names that it can, and reports the others', async () => {
    expect(await ask(ann, 'PATH "Island", "Ada", "Apolo", "Demo"')).toMatchObject({
      rows: [{ hops: 1, nodes: ['Ada', 'Demo'] }],
      unresolved: ['Apolo'],
      notes: [expect.stringContaining('did you mean "Apollo"'), expect.stringContaining('joins "Island" and "Ada"')],
    });
  });

  test.each([
    ['GRAPH "Ada" DEPTH 21', 'from 1 to 20'],
    ['PATH "Ada", "ADA"', 'two or more different names'],
    [`PATH ${quoted(range(21, String))}`, 'at most 20 names'],
  ])('%s is refused', async (query, advice) => {
    expect(await ann.post('/v1/query', { query })).toMatchObject({
      status: 400,
      text: expect.stringContaining(advice),
    });
  });
});

describe('the budget', () => {
  const OVER_BUDGET = { truncated: true, notes: expect.arrayContaining([expect.stringContaining('more edges than')]) };
  let ann;
  let bob;
  async function makeHub(name, prefix) {
    for (const first of [0, 10_500])
      await link(
        ann,
        range(10_500, (n) => `${name} has ${prefix}${first + n}`),
      );
  }
  beforeAll(async () => {
    ({ ann, bob } = await newTeam(server));
    await save(ann, ['hub'], 'Place');
    await save(ann, ['a', 'b', 'friend', 'far']);
    await link(ann, ['a in hub', 'b in hub', 'a knows friend', 'friend knows far']);
    await makeHub('hub', 'k');
    await save(
      ann,
      range(170, (n) => ({ name: `k${n}`, links: range(n, (other) => `k${other}`) })),
    );
    await save(bob, ['mine']);
    await link(bob, ['mine in hub']);
  });

  test.each(['GRAPH "hub"', 'GRAPH "k1" DEPTH 9 LIMIT 1000', 'RELEVANCE "hub"', 'RELEVANCE "k1"'])(
    '%s says that it was cut short, and is the same each time',
    async (query) => {
      const reply = await ask(ann, query);
      expect(reply).toMatchObject(OVER_BUDGET);
      expect(reply.rows.length).toBeGreaterThanOrEqual(10);
      expect(await ask(ann, query)).toEqual(reply);
    },
  );

  test('PATH goes to a hub and through it without reading its edges', async () => {
    expect(await ask(ann, 'PATH "far", "b"')).toMatchObject({
      rows: [{ nodes: ['far', 'friend', 'a', 'hub', 'b'] }],
      truncated: false,
    });
    expect(await ask(ann, 'PATH "hub", "far"')).toMatchObject({ rows: [{ hops: 3 }], truncated: false });
  });

  test('PATH between two hubs does not claim that there is no route', async () => {
    await save(ann, ['rival']);
    await makeHub('rival', 'r');
    const reply = await ask(ann, 'PATH "hub", "rival"');
    expect(reply).toMatchObject({ ...OVER_BUDGET, rows: [] });
    expect(reply.notes).toHaveLength(1);
  });

  test('a hub does not crowd its neighbours out of RELEVANCE', async () => {
    expect(namesOf(await ask(ann, 'RELEVANCE "a" LIMIT 4'))).toEqual(expect.arrayContaining(['friend', 'far']));
  });

  test('edges of another TYPE and hidden ones use none of it', async () => {
    expect(await ask(ann, 'GRAPH "hub" TYPE in')).toMatchObject({
      rows: [{ name: 'a' }, { name: 'b' }],
      truncated: false,
    });
    for (const query of ['GRAPH "mine" DEPTH 5', 'RELEVANCE "mine"']) {
      expect(await ask(bob, query)).toEqual({
        mode: expect.any(String),
        rows: [expect.objectContaining({ name: 'hub' })],
        unresolved: [],
        truncated: false,
      });
    }
  });

  test('a lattice with 10^19 shortest routes gives the first few', async () => {
    const layer = (depth) => (depth % 20 === 0 ? [`end${depth}`] : range(10, (n) => `l${depth}-${n}`));
    await save(
      bob,
      range(21, (depth) => layer(depth).map((name) => ({ name, links: depth < 20 ? layer(depth + 1) : [] }))).flat(),
    );
    const reply = await ask(bob, 'PATH "end0", "end20" DEPTH 20');
    expect(reply).toMatchObject({
      rows: range(10, () => ({ hops: 20 })),
      notes: ['There are more routes than these; raise LIMIT.'],
    });

    const most = await bob.post('/v1/query', { query: 'PATH "end0", "end20" DEPTH 20 LIMIT 1000' });
    expect(most.body).toMatchObject({ truncated: true, notes: [expect.stringContaining('under 1 MB')] });
    expect(most.text.length).toBeLessThan(1_000_000);
  });
});
