import { describe, expect, test } from 'vitest';
import { checkSql } from '../packages/p8ql/check-sql.ts';
import { HARMLESS_FUNCTIONS } from '../packages/p8ql/sql-functions.ts';

const passes = (sql, rules = {}) =>
  checkSql(sql, rules).then(
    () => true,
    () => false,
  );

describe('reads', () => {
  test.each([
    'values (1), (2);  -- two rows',
    'table entities.task',
    'with recursive n(i) as (select 1 union all select i + 1 from n where i < 5) select * from n',
    'select t.name, t.region, t.lo_price, r.status from task t join p8.runs r on true, shop.orders',
    "select extract(year from now() at time zone 'UTC'), trim(both 'x' from 'xa'), substring('abc' from 2 for 1)",
    "select 'a' like 'a' escape '!', 'a' similar to 'a', position('a' in 'b'), overlay('a' placing 'b' from 1)",
    "select (current_date, current_date) overlaps (current_date, current_date), normalize('a'), 'a' is normalized",
    'select count(*) filter (where true), rank() over (order by 1), percentile_cont(0.5) within group (order by 1)',
    `select * from jsonb_to_recordset('[]') as r(a int, b text[]), json_table('[]', '$[*]' columns (c int)) j`,
    "select '[1]'::vector <=> '[2]', similarity('a', 'b'), 1 operator(pg_catalog.+) 2, null::entities.task",
    "select p8.user_id(), p8.can('data.read'), * from p8.matrix_results(gen_random_uuid(), 'each')",
  ])('%s', async (sql) => {
    expect(await checkSql(sql, { tables: ['shop.orders'] })).toMatchObject({ returnsRows: true });
  });
});

describe('writes', () => {
  test.each([
    ['insert into task (name) values (1) on conflict do nothing', false],
    ['update entities.task set name = 1 returning *', true],
    ['delete from task', false],
    ['merge into task using (select 1) s on true when matched then delete', false],
    ['with gone as (delete from task returning 1) select * from gone', true],
    ['with gone as (delete from task returning 1) delete from task', false],
    ['select * from (select * from task for update) t', true],
    ['(select * from task for share) union select * from task', true],
    ["select p8.start_workflow('other', '{}')", true],
  ])('%s needs write: true', async (sql, returnsRows) => {
    await expect(checkSql(sql)).rejects.toThrow('write: true');
    expect(await checkSql(sql, { write: true })).toMatchObject({ returnsRows });
  });
});

describe('what is refused even with write: true', () => {
  test.each([
    ['', 'exactly one'],
    ['-- nothing', 'exactly one'],
    ['select 1; select 2', 'exactly one SQL statement, not 2'],
    ['selec 1', 'syntax error at or near "selec"'],
    ['select 1\0; drop table task', 'NUL'],
    ['set role postgres', 'only SELECT'],
    ['do $$ begin end $$', 'only SELECT'],
    ['call p8.wait(null)', 'only SELECT'],
    ['explain analyze create temp table t as select 1', 'only SELECT'],
    ['copy task to stdout', 'only SELECT'],
    ['select 1 into t', 'SELECT INTO'],
    ['select 1 into t union select 2', 'SELECT INTO'],
    ['delete from task where current of c', 'CURRENT OF'],
    ['select $1', '$1 has no value'],
    ['select $0', '$0 has no value'],
    ['select * from pg_stats', 'table pg_stats'],
    ['select * from U&"pg\\005fclass"', 'table pg_class'],
    ['with pg_class as (select * from pg_class) select 1', 'table pg_class'],
    ['select * from information_schema.tables', 'table information_schema.tables'],
    ['select 1 where exists (select from p8_core.runs)', 'table p8_core.runs'],
    ['select * from db.entities.task', 'table db.entities.task'],
    ["update pg_settings set setting = 'x'", 'table pg_settings'],
    ['insert into shop.orders default values', 'table shop.orders'],
    ["select set_config('role', 'x', true)", 'function set_config'],
    ["select 1 order by PG_CATALOG.current_setting('x')", 'function pg_catalog.current_setting'],
    ['select * from pg_advisory_lock(1)', 'function pg_advisory_lock'],
    ['delete from task returning lo_create(0)', 'function lo_create'],
    ["select lower(query_to_xml('select 1', true, true, '')::text)", 'function query_to_xml'],
    ["select ts_stat('select 1')", 'function ts_stat'],
    ["select ts_rewrite('a', 'select 1')", 'function ts_rewrite'],
    ["select pg_notify('a', 'b')", 'function pg_notify'],
    ["select nextval('s')", 'function nextval'],
    ["select public.lower('a')", 'function public.lower'],
    ['select "p8.user_id"()', 'function p8.user_id'],
    ['select (1::bigint).pg_advisory_lock', '.pg_advisory_lock'],
    ['select g.pg_advisory_lock from generate_series(1, 2) g', '.pg_advisory_lock'],
    ["select ('x'::text).current_setting.length", '.current_setting'],
    ["select ('pg_authid'::text).regclass", '.regclass'],
    ["select 'pg_authid'::regclass", 'type regclass'],
    ["select '{postgres}'::pg_catalog._regrole", 'type pg_catalog._regrole'],
    [`select * from json_to_record('{}') as r(a regproc)`, 'type regproc'],
    ['select null::pg_class', 'type pg_class'],
    ['select null::p8_core.runs', 'type p8_core.runs'],
    ['select 1 operator(public.+) 2', 'operator public.+'],
    ['select 1 operator(public.=) any (select 1)', 'operator public.='],
    ['select 1 order by 1 using operator(public.<)', 'operator public.<'],
  ])('%j', async (sql, message) => {
    await expect(checkSql(sql, { write: true })).rejects.toMatchObject({
      kind: 'invalid',
      message: expect.stringContaining(message),
    });
  });
});

test.each([
  ['parentheses', `select ${'('.repeat(40_000)}1${')'.repeat(40_000)}`, 'nested too deeply'],
  ['a long chain', `select 1${'+1'.repeat(40_000)}`, 'nested too deeply'],
  ['a shorter chain', `select 1${'+1'.repeat(600)}`, 'nested too deeply'],
  ['subqueries', `select ${'(select '.repeat(2000)}1${')'.repeat(2000)}`, 'nested too deeply'],
  ['sheer length', `select 1${',1'.repeat(1_000_000)}`, 'limit of 100000 characters'],
])('too much SQL is refused, and the parser goes on working: %s', async (_name, sql, message) => {
  await expect(checkSql(sql)).rejects.toThrow(message);
  expect(await passes('select 1')).toBe(true);
});

describe("against Postgres's catalogue", async () => {
  const { PGlite } = await import('@electric-sql/pglite');
  const { pg_trgm } = await import('@electric-sql/pglite/contrib/pg_trgm');
  const { vector } = await import('@electric-sql/pglite-pgvector');
  const postgres = await PGlite.create({ extensions: { vector, pg_trgm } });
  await postgres.exec('create extension vector; create extension pg_trgm');
  const { rows: functions } = await postgres.query(`
    select proname as name, provolatile as volatility,
      pronargs >= 1 and pronargs - pronargdefaults <= 1 and proargtypes[0] <> 'internal'::regtype as takes_one
    from pg_proc where pronamespace in ('pg_catalog'::regnamespace, 'public'::regnamespace)`);
  await postgres.close();
  const namesOf = (wanted) => [...new Set(functions.filter(wanted).map(({ name }) => name))].sort();

  test('every allowed function exists', () => {
    const known = namesOf(() => true);
    expect([...HARMLESS_FUNCTIONS].filter((name) => !known.includes(name))).toEqual([]);
  });

  test('the only volatile functions allowed give randomness or the time, or sleep', () => {
    expect(namesOf(({ name, volatility }) => volatility === 'v' && HARMLESS_FUNCTIONS.has(name)).join(' ')).toBe(
      'array_sample array_shuffle clock_timestamp gen_random_uuid pg_sleep pg_sleep_for random random_normal timeofday uuidv4 uuidv7',
    );
  });

  test('attribute notation reaches no function that is not known to be harmless', async () => {
    // They convert a value, by the session's settings.
    const conversion = /(_in|_out|send)$|^(enum_(first|last|range)|money|numeric|time|timestamp|timetz|xml\w*)$/;
    const suspects = namesOf(({ volatility, takes_one }) => takes_one && volatility !== 'i');
    expect(suspects).toContain('pg_advisory_lock');
    const reached = [];
    for (const name of suspects) {
      if (HARMLESS_FUNCTIONS.has(name) || conversion.test(name)) continue;
      if ((await passes(`select (1)."${name}"`)) || (await passes(`select g."${name}" from g`))) reached.push(name);
    }
    expect(reached).toEqual([]);
  });
});
