import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { compileWorkflow, turnSteps } from '../packages/definitions/workflow/compile.ts';
import { workflowSchema } from '../packages/definitions/workflow/schema.ts';

const URL = 'https://shop.example/orders';

/** Every name is defined, but for `missing`. */
async function compile(steps, more = {}) {
  const faults = [];
  const report = (path, message) => void faults.push(`${path.join('.')}: ${message}`);
  const parsed = workflowSchema.safeParse({ kind: 'workflow', name: 'test', steps, ...more });
  for (const { path, message } of parsed.error?.issues ?? []) report(path, message);
  if (!parsed.success) return { faults };
  const has = (kind, name, path) => name !== 'missing' || Boolean(report(path, `no ${kind}`));
  const tool = (name, path) => (has('tool', name, path) ? { server: 'shop', name: `shop__${name}` } : undefined);
  return { rows: await compileWorkflow(parsed.data, { report, has, tool, tables: [] }), faults };
}

async function rowsOf(steps, more = {}) {
  const { rows, faults } = await compile(steps, more);
  expect(faults).toEqual([]);
  return rows;
}

const rowOf = async (step) => (await rowsOf([{ id: 'a', ...step }]))[0];
const statementOf = async (sql) => (await rowOf({ sql })).spec.statement;
const sql = (id, more = {}) => ({ id, sql: 'select 1', ...more });
/** A template as one string, with each reference as <source.path>. */
const shown = (template) =>
  template
    .map((part) => (part.source ? `<${[part.source, part.step_no ?? [], part.path].flat().join('.')}>` : part))
    .join('');

describe('the graph', () => {
  test('steps keep their order, followed by matrix templates and the end', async () => {
    const rows = await rowsOf([
      sql('last', { needs: ['first', 'first'], continue_on: 'failed' }),
      sql('first', { compensate_with: 'undo' }),
      { id: 'undo', rest: `${URL}/{{steps.first.idempotency_key}}` },
      {
        id: 'each',
        needs: ['first'],
        matrix: { rows: '{{steps.first.result}}', template: { embed: '{{item.text}}' } },
      },
    ]);
    expect(rows).toMatchObject([
      { step_no: 0, role: 'main', needs: [1], dependents: [5], continue_on_failure: true },
      { step_no: 1, needs: [], dependents: [0, 3], undo_no: 2 },
      { step_no: 2, role: 'undo', needs: [], dependents: [] },
      { step_no: 3, spec: { template_no: 4, max_fanout: 100_000, concurrency: 100, min_success: 1 } },
      { step_no: 4, name: 'each', kind: 'embed', role: 'template', matrix_no: 3, needs: [], dependents: [] },
      { step_no: 5, name: '$end', kind: 'end', needs: [0, 3] },
    ]);
    expect(shown(rows[5].input)).toBe('{"last":<result.0>,"each":<result.3>}');
  });

  test('a chat turn is one agent step and the end', () => {
    expect(turnSteps('Task')).toMatchObject([
      { name: 'turn', spec: { agent: 'Task' }, timeout_seconds: 600, input: [{ source: 'input' }], dependents: [1] },
      { name: '$end', needs: [0], input: [{ source: 'result', step_no: 0, default: null }] },
    ]);
  });

  test('a reference passes exactly when needs lead to its step', async () => {
    const dags = fc.array(fc.array(fc.nat(), { maxLength: 3 }), { minLength: 2, maxLength: 12 });
    const property = fc.property(dags, fc.nat(), fc.nat(), async (picks, from, to) => {
      const needs = picks.map((picked, no) => (no === 0 ? [] : picked.map((pick) => pick % no)));
      const [reader, read] = [from % needs.length, to % needs.length];
      const reaches = (no) => needs[no].some((need) => need === read || reaches(need));
      const steps = needs.map((own, no) => ({
        id: `s${no}`,
        needs: own.map((need) => `s${need}`),
        fail: no === reader ? `{{steps.s${read}.result}}` : 'no',
      }));
      expect((await compile(steps.reverse())).faults).toHaveLength(reaches(reader) ? 0 : 1);
    });
    await fc.assert(property, { seed: 1 });
  });

  test('1,000 steps compile, and one more is refused', async () => {
    const chain = Array.from({ length: 1001 }, (_, no) =>
      no === 0 ? sql('s0') : { id: `s${no}`, needs: [`s${no - 1}`], sql: 'select {{steps.s0.result.0.n}} + 1' },
    );
    expect(await rowsOf(chain.slice(0, 1000))).toHaveLength(1001);
    expect((await compile(chain)).faults).toEqual(['steps: holds more than the limit of 1000 steps']);
  });

  test.each([
    [[sql('a'), sql('a')], 'steps.1.id: another step has the id "a"'],
    [[sql('find'), sql('b', { needs: ['fnid'] })], 'steps.1.needs.0: there is no step "fnid"; did you mean "find"?'],
    [[sql('a', { needs: ['a'] })], 'steps.0.needs: these steps form a cycle: a needs a'],
    [[sql('z', { needs: ['a'] }), sql('a', { needs: ['b'] }), sql('b', { needs: ['a'] })], 'cycle: a needs b needs a'],
    [
      [sql('a'), { id: 'b', fail: '{{steps.a.result}}' }],
      'steps.1.fail: {{steps.a.result}}: "a" is not upstream of "b"',
    ],
    [
      [sql('a'), { id: 'b', needs: ['a'], fail: '{{steps.a.response}}' }],
      'only a rest step or a p8ql step has a response',
    ],
    [[sql('a', { compensate_with: 'a' })], 'cannot undo itself'],
    [[sql('a', { compensate_with: 'u' }), sql('u', { needs: ['a'] })], 'steps.1.needs: "u" runs only to undo "a"'],
    [[sql('a', { compensate_with: 'u' }), sql('u', { compensate_with: 'v' }), sql('v')], 'steps.1.compensate_with'],
    [[sql('a', { compensate_with: 'u' }), sql('u'), sql('b', { needs: ['u'] })], 'no step can need it'],
    [[sql('a', { compensate_with: 'u' }), sql('b', { compensate_with: 'u' }), sql('u')], '"u" already undoes "a"'],
    [[sql('a', { compensate_with: 'u' }), sql('b'), { id: 'u', fail: '{{steps.b.result}}' }], 'not upstream of "a"'],
  ])('%j is refused', async (steps, fault) => {
    expect((await compile(steps)).faults).toEqual([expect.stringContaining(fault)]);
  });
});

describe('steps', () => {
  test.each([
    [{ sql: 'select 1' }, { max_attempts: 3, backoff_seconds: 1, max_backoff_seconds: 60, timeout_seconds: null }],
    [{ rest: URL }, { spec: { method: 'GET' }, timeout_seconds: 30 }],
    [
      { rest: URL, retry: { attempts: 5, backoff: '2m' } },
      { max_attempts: 5, max_backoff_seconds: 120 },
    ],
    [{ rest: '{{run.next}}', origins: ['HTTPS://Shop.example:443/'] }, { spec: { origins: ['https://shop.example'] } }],
    [{ tool: 'refund' }, { spec: { server: 'shop', tool: 'shop__refund' }, input: ['{}'] }],
    [
      { agent: 'Task', input: 'hi' },
      { input: ['{"input":"hi"}'], timeout_seconds: 600 },
    ],
    [
      { work: true, timeout: '2h' },
      { spec: { queue: 'default' }, timeout_seconds: 7200 },
    ],
    [
      { signal: true, approvers: ['boss'] },
      { spec: { approvers: ['boss'] }, timeout_seconds: null },
    ],
    [{ timer: '1500ms' }, { input: ['1.5'] }],
    [{ timer: '{{run.wait}}' }, { input: [{ path: ['wait'] }] }],
    [{ save: { entity: 'Task', records: [{ n: 1 }] } }, { spec: { entity: 'Task' }, input: ['[{"n":1}]'] }],
    [{ workflow: 'page', repeat: { while: '{{result.more}}' } }, { spec: { repeat: { max: 1000 } } }],
  ])('%j', async (step, row) => {
    expect(await rowOf(step)).toMatchObject(row);
  });

  test("a matrix's settings are its template's defaults, but for when", async () => {
    const template = { rest: `${URL}/{{item.$index}}`, retry: { backoff: 5 } };
    const [matrix, child] = await rowsOf([
      { id: 'a', when: true, retry: { attempts: 7, backoff: 2 }, timeout: 9, matrix: { rows: 'select 1', template } },
    ]);
    expect(matrix).toMatchObject({ timeout_seconds: null, input: null, spec: { rows: { text: 'select 1' } } });
    expect(matrix.condition.text).toBe('select where ( true )');
    expect(child).toMatchObject({ max_attempts: 7, backoff_seconds: 5, timeout_seconds: 9, condition: null });
  });

  test("a URL is the author's text and values in turn", async () => {
    const { input } = await rowOf({ rest: { url: `${URL}/{{run.a}}{{run.b}}`, query: { q: 'x {{user.name}}' } } });
    expect(shown(input)).toBe(`{"url":["${URL}/",<input.a>,"",<input.b>,""],"query":{"q":"x <user.name>"}}`);
  });

  test.each([
    [{}, 'steps.0: needs an action'],
    [{ sql: 'select 1', rest: URL }, 'has both sql and rest'],
    [{ sql: 'select 1', input: 1 }, 'input: goes with agent, tool, work, workflow, signal, not with sql'],
    [{ sql: 'select 1', timeout: 5 }, 'timeout: a sql step has no timeout'],
    [{ timeout: 5, matrix: { rows: [], template: { sql: 'select 1' } } }, 'steps.0.timeout: a sql step has no'],
    [{ signal: true, rate_key: 'crm' }, 'rate_key: a signal step has no rate_key'],
    [{ rest: URL, timeout: '11m' }, 'limit of 600 seconds'],
    [{ rest: URL, timeout: 0 }, 'more than zero'],
    [{ rest: URL, output_schema: { type: 'text' } }, 'output_schema: is not valid JSON Schema'],
    [{ timer: '5 minutes' }, 'timer: must be a number of seconds'],
    [{ timer: -1 }, 'timer: must be a number of seconds'],
    [{ agent: 'missing' }, 'agent: no agent'],
    [{ tool: 'missing' }, 'tool: no tool'],
    [{ workflow: 'missing' }, 'workflow: no workflow'],
    [{ embed: 'x', model: 'missing' }, 'model: no model'],
    [{ rest: URL, rate_key: 'missing' }, 'rate_key: no rate_limit'],
    [{ save: { entity: 'missing', records: [] } }, 'save.entity: no entity'],
    [{ save: { entity: 'Task', records: 'steps.a.result' } }, 'save.records: must be a record'],
    [{ matrix: { rows: [], template: { matrix: {} } } }, 'child workflow'],
    [{ matrix: { rows: '{{item}}', template: { fail: 'x' } } }, "matrix.rows: {{item}}: only a matrix's template"],
    [{ rest: '{{run.url}}' }, 'list the origins'],
    [{ rest: 'https://shop.example{{run.path}}' }, 'list the origins'],
    [{ rest: 'https://shop.example:{{run.port}}/' }, 'list the origins'],
    [{ rest: '{{run.url}}', origins: [URL] }, 'origins.0: must be one fixed origin'],
    [{ rest: 'ftp://shop.example/{{run.id}}' }, 'rest: must be an http'],
    [{ rest: { url: 'https://me:secret@shop.example/' } }, 'rest.url: must be an http'],
    [{ rest: { url: URL, body: {} } }, 'a GET request has no body'],
    [{ rest: { url: URL, credential_ref: 'sk-live-123' } }, 'rest.credential_ref: must be the name of a secret'],
    [{ rest: { url: URL, method: 'SEND' } }, 'rest.method: must be GET'],
    [{ rest: { url: URL, heders: {} } }, 'rest: Unrecognized key: "heders"'],
    [{ sql: { statement: 'select 1', wirte: true } }, 'sql: Unrecognized key: "wirte"'],
    [{ work: true, input: { a: ['{{run.x'] } }, 'input.a.0: {{run.x is not a template'],
    [{ fail: '{{run.x | upper}}' }, 'is not a template'],
    [{ fail: '{{run.x ?? none}}' }, 'is not a template'],
    [{ fail: '{{step.a.result}}' }, 'did you mean "steps"?'],
    [{ fail: '{{steps.a.output}}' }, 'one of result, response, idempotency_key'],
    [{ fail: '{{run.$name}}' }, 'a run has $id and $scheduled_at'],
    [{ fail: '{{user.key}}' }, 'a user has id, name, tenant'],
    [{ fail: '{{result.x}}' }, 'outside repeat.while'],
  ])('%j is refused', async (step, fault) => {
    expect((await compile([{ id: 'a', ...step }])).faults).toEqual([expect.stringContaining(fault)]);
  });
});

test.each([
  ['{{ run.a.0 }}', { path: ['a', '0'], as_text: false }],
  ['{{run."@odata.next"}}', { path: ['@odata.next'] }],
  ['{{run.größe ?? null}}', { path: ['größe'], default: null }],
  ["{{run.a??'it''s }}'}}", { default: "it's }}" }],
  ['{{run.a ?? {"b": {"c": "}"}}}}', { default: { b: { c: '}' } } }],
])('the reference %s', async (input, reference) => {
  expect((await rowOf({ work: true, input })).input).toMatchObject([{ ...reference, label: input }]);
});

describe('SQL', () => {
  test.each([
    ['select {{run.a}}, {{run.a}} % 2;; -- {{run.b}} {{', 'select %1$s , %2$s %% 2', '[<input.a>,<input.a>]'],
    ["select 'é%' /* {{item}} */, '%{{run.q}}''s'", "select 'é%%' , %1$s", `["%<input.q>'s"]`],
    ["select E'\\n{{run.q}}', $x$'{{run.q ?? 'a'}}$x$", 'select %1$s , %2$s', `["\\n<input.q>","'<input.q>"]`],
    ["select '{{'{{'}}1},{2}}'::int[]", 'select %1$s :: int [ ]', '["{{1},{2}}"]'],
    ["select '$1', '“a”'\r\n", "select '$1' , '“a”'", '[]'],
  ])('%j', async (sql, text, values) => {
    const statement = await statementOf(sql);
    expect([statement.text, shown(statement.values)]).toEqual([text, values]);
  });

  test('types are hinted only where Postgres would have a choice', async () => {
    const { types } = await statementOf(
      'select {{run.a}} * {{run.b}}, -{{run.c}}, {{run.d}} + 1, to_jsonb({{run.e}}), {{run.$id}}, {{run.$scheduled_at}} - {{run.f}}',
    );
    expect(types).toEqual(['numeric', 'numeric', 'numeric', null, 'text', 'uuid', 'timestamptz', null]);
  });

  test('a write gets a RETURNING for the cursor', async () => {
    expect(await statementOf({ statement: 'delete from task; -- all', write: true })).toMatchObject({
      text: 'delete from task returning 1',
      write: true,
      has_rows: false,
    });
  });

  test.each([
    [{ sql: 'select * from {{run.table}}' }, 'sql: {{run.table}} is bound as a value, and none can stand there'],
    [{ sql: 'select current_setting {{run.name}}' }, 'the function current_setting is not allowed'],
    [{ sql: "select extract('{{run.part}}' from now())" }, 'syntax error'],
    [{ sql: 'select 1 where 1 in {{run.ids}}' }, '= any('],
    [{ sql: "select interval '{{run.n}} days'" }, '::interval'],
    [{ sql: 'select * from task order by {{run.column}} desc' }, 'with CASE'],
    [{ sql: 'select "{{run.column}}"' }, '"{{run.column}}": a reference is bound as a value'],
    [{ sql: 'select * from task_{{run.year}}' }, 'task_{{run.year}}: a reference'],
    [{ sql: "select '{{run.a}}" }, `unterminated quoted string at or near "'{{run.a}}`],
    [{ sql: "select '{{1,2},{3,4}}'" }, 'for the braces themselves'],
    [{ sql: `select 1 /* ${'{{ '.repeat(100)} */, '{{run.a}}'` }, 'is not a template'],
    [{ sql: 'select $1, {{run.a}}' }, '$1 has no value'],
    [{ sql: 'select ‘a’' }, 'U+2018'],
    [{ sql: 'select\u00a01' }, 'U+00A0'],
    [{ sql: ';' }, 'exactly one'],
    [{ sql: { statement: 'delete from task' } }, 'sql.statement: DELETE changes data'],
    [{ fail: 'x', when: 'true) union select where (true' }, 'when: must be a single SQL condition'],
    [{ fail: 'x', when: 'true, false' }, 'single SQL condition'],
    [{ fail: 'x', when: 'pg_try_advisory_lock(1)' }, 'when: the function pg_try_advisory_lock'],
  ])('%j is refused', async (step, fault) => {
    expect((await compile([{ id: 'a', ...step }])).faults).toEqual([expect.stringContaining(fault)]);
  });
});
