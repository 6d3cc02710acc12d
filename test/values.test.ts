import * as fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parseJson, readJson, writeJson } from '../packages/values/json.ts';
import { validatorFor } from '../packages/values/json-schema.ts';
import { workflowOf } from './support/runs.ts';
import { startServer } from './support/server.ts';

describe('JSON', () => {
  test('agrees with the built-in on ordinary values', async () => {
    await fc.assert(
      fc.property(fc.json({ stringUnit: 'grapheme' }), (text) => {
        fc.pre(!text.includes('\\u0000'));
        expect(writeJson(parseJson(text))).toBe(JSON.stringify(JSON.parse(text)));
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  test('keeps the digits of any integer, wherever it stands', async () => {
    await fc.assert(
      fc.property(fc.bigInt(), (digits) => {
        for (const text of [
          `${digits}`,
          `[${digits},"${digits}"]`,
          `["é😀",${digits},"名"]`,
          `{"__proto__":{"a\\"":${digits}}}`,
        ]) {
          expect([writeJson(parseJson(text)), JSON.stringify(parseJson(text))]).toEqual([text, text]);
        }
      }),
      { seed: 1, numRuns: 500 },
    );
    expect(writeJson(parseJson('[1000000000000000000000000,0.12345678901234567890123,1e400]'))).toBe(
      '[1000000000000000000000000,0.12345678901234567890123,1e400]',
    );
  });

  test('replaces what Postgres cannot store, and leaves text that only spells it', () => {
    expect(writeJson({ 'a\0': 'b\ud83d', whole: '😀', spelled: '\\u0000', after: '\\\0' })).toBe(
      '{"a\uFFFD":"b\uFFFD","whole":"😀","spelled":"\\\\u0000","after":"\\\\\uFFFD"}',
    );
  });

  test('takes 64 levels and refuses 65, counting no bracket in a string', () => {
    const nested = (depth) => `${'['.repeat(depth)}"[[\\"["${']'.repeat(depth)}`;
    expect(writeJson(readJson(nested(64), 'it'))).toBe(nested(64));
    expect(() => readJson(nested(65), 'it')).toThrow('limit of 64');
  });
});

test('numbers that would swell when stored are refused', () => {
  expect(readJson('[1e300, 2.5E-30, true, "1e9999999"]', 'it')).toHaveLength(4);
  expect(() => readJson(`[${Array(11).fill('1e100000')}]`, 'it')).toThrow('limit of 1 MB');
});

describe('JSON Schema', () => {
  test('finds a repeated item whatever the order of its keys, among very many', async () => {
    const validate = await validatorFor({ type: 'array', uniqueItems: true });
    const items = Array.from({ length: 100_000 }, (_, n) => ({ a: n, b: [n] }));
    expect(validate(items)).toEqual([]);
    expect(validate([...items, { b: [7], a: 7 }])).toEqual([{ message: 'must not hold the same item twice' }]);
  });

  test('refuses $async, which would pass everything', async () => {
    await expect(validatorFor({ $async: true, type: 'string' })).rejects.toThrow('$async');
  });
});

describe('through a run', () => {
  let server;
  beforeAll(async () => {
    server = await startServer();
    await server.apply(`
kind: agent
name: Order
description: Orders.
properties: {name: {type: string}, number: {type: integer}}
---
kind: workflow
name: echo
steps:
  - id: store
    sql: {write: true, statement: 'insert into entities.order (name, number) values ({{run.name}}, {{run.id}})'}
  - id: read
    needs: [store]
    sql: select name, number from entities.order where name = {{run.name}}
output: {input: '{{run}}', row: '{{steps.read.result.0}}', text: 'order {{run.id}}'}
---
kind: workflow
name: large
steps: [{id: big, sql: "select repeat('x', 1000) from generate_series(1, {{run.rows}})"}]
`);
  });
  afterAll(() => server.close());

  test('9007199254740993 has the same digits in the input, a row and a text', async () => {
    const { text } = await server.post(
      '/v1/workflows/echo/runs?wait=30',
      '{"input": {"name": "a", "id": 9007199254740993}}',
    );
    expect(writeJson(parseJson(text).output)).toBe(
      '{"row":{"name":"a","number":9007199254740993},"text":"order 9007199254740993","input":{"id":9007199254740993,"name":"a"}}',
    );
  });

  test('U+0000 and half an emoji are stored as U+FFFD, in keys too', async () => {
    const body = String.raw`{"input": {"name": "b\u0000\ud83d \\u0000", "id": 1, "k\u0000": 2}}`;
    const { output } = (await server.post('/v1/workflows/echo/runs?wait=30', body)).body;
    expect(output.input).toEqual({ name: 'b\uFFFD\uFFFD \\u0000', id: 1, 'k\uFFFD': 2 });
    expect(output.row.name).toBe('b\uFFFD\uFFFD \\u0000');
  });

  const input = { none: null, list: ['a', 'b'], object: { k: 'v' }, big: 100_000, small: 7, half: 1.5 };
  test.each([
    [`'{{run.none}}' is null`, true],
    [`coalesce('{{run.none}}', 'd')`, 'd'],
    ['to_jsonb({{run.none}})', null],
    [`'{{run.list}}'`, ['a', 'b']],
    [`'b' = any('{{run.list}}')`, true],
    [`'{{run.object}}'::jsonb ->> 'k'`, 'v'],
    [`'{{run.big}}' > '{{run.small}}'`, true],
    [`'{{run.half}}' > 1`, true],
    ['{{run.big}} * {{run.big}}', 10_000_000_000],
    [`'7'::text = {{run.small}}`, true],
    ['upper({{run.small}})', '7'],
    [`date '2027-01-08' - {{run.small}}`, '2027-01-01'],
    [`'{{run.small}}'::interval`, '00:00:07'],
    [`length('{{run.$id}}')`, 36],
  ])('%s is %j', async (expression, value) => {
    const run = await server.run(await workflowOf(server, [{ id: 'a', sql: `select ${expression} as value` }]), input);
    expect(run.error ?? run.output).toEqual([{ value }]);
  });

  test.each([
    ['select 1 as name, 2 as name', 'two columns are named "name"'],
    [`insert into entities.order (name) values ('x') on conflict (name) do nothing`, 'ON CONFLICT (record_key)'],
  ])('%s fails with its cause', async (statement, cause) => {
    const run = await server.run(await workflowOf(server, [{ id: 'a', sql: { statement, write: true } }]));
    expect(run.error).toContain(cause);
  });

  test('a result over the limit fails its step and names the limit', async () => {
    expect((await server.run('large', { rows: 900 })).output).toHaveLength(900);
    const run = await server.run('large', { rows: 100_000 });
    expect(run.steps[0]).toMatchObject({ status: 'failed', attempts: 1, error: expect.stringContaining('1 MB') });
  });
});
