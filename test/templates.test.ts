import * as fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { ExactNumber } from '../packages/values/json.ts';
import { startServer } from './support/server.ts';

const HOSTILE = `'); delete from entities.note; -- "\\ %s %1$s $1 $$ \n {{run.secret}} 😀`;

const server = await startServer();
afterAll(() => server.close());
await server.apply({
  kind: 'agent',
  name: 'Note',
  description: 'A note.',
  properties: { name: { type: 'string' }, body: { type: 'string' } },
});
let workflows = 0;

async function define(steps, output?) {
  const name = `w${workflows++}`;
  await server.apply({ kind: 'workflow', name, steps, output });
  return name;
}

async function outputOf(workflow, input) {
  const run = await server.run(workflow, input);
  expect(run, run.error).toMatchObject({ status: 'succeeded' });
  return run.output;
}

const one = { id: 'one', sql: "select 1 as n, array['a', 'b'] as tags" };
const resolve = async (template, input = {}) => outputOf(await define([one], template), input);
const select = async (sql, input = {}) => outputOf(await define([{ id: 'query', sql }]), input);

describe('values', () => {
  test('a whole-string reference keeps its type, and a long number its digits', async () => {
    const input = {
      n: 1.5,
      yes: true,
      none: null,
      text: '7',
      list: [1, { a: [] }],
      id: new ExactNumber('9007199254740993'),
    };
    const each = Object.fromEntries(Object.keys(input).map((key) => [key, `{{run.${key}}}`]));
    expect(await resolve({ each, whole: '{{run}}' }, input)).toEqual({ each: input, whole: input });
  });

  test('inside a longer string a value is text', async () => {
    const template = '{{run.n}} {{run.list}} {{steps.one.result.0.tags.1}} {{run.text}}';
    expect(await resolve(template, { n: 2, list: [1], text: HOSTILE, secret: 'no' })).toBe(`2 [1] b ${HOSTILE}`);
  });

  test('any text comes through unchanged, and is never expanded again', async () => {
    const workflow = await define([{ id: 'echo', sql: "select {{run.text}} as bare, '<{{run.text}}>' as quoted" }], {
      row: '{{steps.echo.result.0}}',
      again: '({{steps.echo.result.0.bare}})',
    });
    const texts = fc.string({ unit: fc.constantFrom(...`'"\\%$s1{}\n;-é😀`, '{{run.secret}}', '\\u0000') });
    const property = fc.property(texts, async (text) => {
      const output = await outputOf(workflow, { text, secret: 'no' });
      expect(output).toEqual({ row: { bare: text, quoted: `<${text}>` }, again: `(${text})` });
    });
    await fc.assert(property, { seed: 1, numRuns: 25, examples: [[HOSTILE], ['']] });
  });

  test('a default stands in for a missing value or null, and for nothing else', async () => {
    const template = [
      '{{run.absent.deep ?? {"a": 1}}}',
      '{{run.none ?? 5}}',
      '{{run.zero ?? 5}}',
      "to {{run.x ?? 'you'}}",
    ];
    expect(await resolve(template, { none: null, zero: 0 })).toEqual([{ a: 1 }, 5, 0, 'to you']);
  });

  test('keys, escaped braces and facts about the run', async () => {
    const template = { '{{run."a.b"}}': "{{'{{'}}x}}", id: '{{run.$id}}', user: '{{user.name}} of {{user.tenant}}' };
    const user = await server.user('acme', 'ada');
    const run = await user.run(await define([one], template), { 'a.b': 'key' });
    expect(run.output).toEqual({ key: '{{x}}', id: run.id, user: 'ada of acme' });
  });

  test('a missing value fails its step, by name', async () => {
    const run = await server.run(
      await define([one, { id: 'two', needs: ['one'], sql: 'select {{steps.one.result.3.n}}' }]),
    );
    expect(run.status).toBe('failed');
    expect(run.steps[1]).toMatchObject({ id: 'two', error: expect.stringContaining('{{steps.one.result.3.n}}') });
  });

  test("a skipped step's result is missing, and null in the default output", async () => {
    const steps = [one, { id: 'big', when: '{{run.n}} > 9', sql: 'select 2 as n' }];
    const workflow = await define(steps);
    expect(await outputOf(workflow, { n: 1 })).toMatchObject({ one: [{ n: 1 }], big: null });
    expect(await outputOf(workflow, { n: 10 })).toMatchObject({ big: [{ n: 2 }] });
    const run = await server.run(await define(steps, '{{steps.big.result}}'), { n: 1 });
    expect(run).toMatchObject({ status: 'failed', error: expect.stringContaining('{{steps.big.result}}') });
  });
});

describe('binding in SQL', () => {
  const ID = '0194f1c2-7a00-7000-8000-000000000001';
  const ROW = `(values ('${ID}'::uuid, date '2026-03-01', 7, '50% off')) as t (id, day, n, label)`;

  test.each([
    ['id = {{run.v}}', ID, ID.replace(/1$/, '2')],
    ["id = '{{run.v}}'", ID, ID.replace(/1$/, '2')],
    ['day > {{run.v}}', '2026-02-28', '2026-03-01'],
    ["day + '{{run.v}} days'::interval = '2026-03-03'", 2, 3],
    ['n = {{run.v}}', '7', 8],
    ['n < {{run.v}}', 7.4, 6.6],
    ['n = any({{run.v}})', [1, 7], []],
    ['id = any({{run.v}})', [ID], [null]],
    ['label = any({{run.v}})', ['50% off'], ['50% off","x']],
    ["label like '%{{run.v}}%'", '0% o', "' or true --"],
    ['{{run.v}} is null or n = {{run.v}}', null, 8],
    ['{{run.v}}', true, false],
    ['{{run.v}} > {{run.nine}}', 10, 8],
    ["{{run.v}} ->> 'a' = 'b'", { a: 'b' }, { a: 'c' }],
    ['{{run.v}}::jsonb @> \'{"a": 1}\'', { a: 1, b: 2 }, { a: 2 }],
  ])('where %s', async (condition, matching, other) => {
    const workflow = await define([{ id: 'query', sql: `select n from ${ROW} where ${condition}` }]);
    expect(await outputOf(workflow, { v: matching, nine: 9 })).toEqual([{ n: 7 }]);
    expect(await outputOf(workflow, { v: other, nine: 9 })).toEqual([]);
  });

  test('values keep their types through a statement', async () => {
    const input = { n: 2, half: 0.5, id: new ExactNumber('9007199254740993'), list: [1, 'a'], text: 'x' };
    const sql = `select {{run.n}} * {{run.half}} as product, {{run.id}} as id, {{run.list}} as list, 7 % {{run.n}} as rest,
      to_jsonb({{run.text}}) as json, jsonb_build_object('n', {{run.n}}, 'text', {{run.text}}) as built limit {{run.n}};`;
    expect(await select(sql, input)).toEqual([
      { product: 1, id: input.id, list: [1, 'a'], rest: 1, json: 'x', built: { n: 2, text: 'x' } },
    ]);
  });

  test('a write stores hostile text as it is, and gives no rows without RETURNING', async () => {
    const statement = "insert into note (name, body) values ('first', {{run.text}}); -- once";
    expect(await select({ statement, write: true }, { text: HOSTILE })).toEqual([]);
    expect(await select('select body from entities.note')).toEqual([{ body: HOSTILE }]);
  });

  test('the deepest SQL that the check allows runs', async () => {
    const sql = `select 0${'+1'.repeat(490)} as chain, ${'(select '.repeat(160)}1${')'.repeat(160)} as nested`;
    expect(await select(sql)).toEqual([{ chain: 490, nested: 1 }]);
  });
});
