// deployed/stack.test.ts puts what the functions really send before this judge. These cases show that it can convict.
import { expect, test } from 'vitest';
import { reasonsToPin } from './deployed/support/pinning.ts';

test.each([
  ['set search_path = p8', 'SET'],
  ['begin; /* quietly */ SeT LOCAL role p8_step; commit', 'SET'],
  [`with x as (select pg_catalog."set_config"('p8.user', $1, true)) select * from x`, 'set_config'],
  ['prepare one as select 1', 'PREPARE'],
  ['execute one', 'EXECUTE'],
  ['deallocate all', 'DEALLOCATE'],
  ['discard all', 'DISCARD'],
  ['create temp table scratch (id int)', 'a temporary object'],
  ['create view pg_temp.scratch as select 1', 'a temporary object'],
  ['declare page cursor for select 1', 'DECLARE'],
  ['listen p8_outbox', 'LISTEN'],
  [`load 'auto_explain'`, 'LOAD'],
  [`select p8_core.get_run(_run_id => nextval('ids'))`, 'nextval'],
  ['select * from pg_try_advisory_lock(1)', 'pg_try_advisory_lock'],
])('%s would pin', async (sql, reason) => {
  expect(await reasonsToPin(sql)).toEqual([reason]);
});

test('the limit of 16 KB counts bytes', async () => {
  expect(await reasonsToPin(`select '${'é'.repeat(8200)}'`)).toEqual(['over 16 KB']);
});

test.each([
  'select to_json(p8_core.get_run(_run_id => $1)) as value',
  'select pg_advisory_xact_lock(1)',
  `update things set nextval = 'listen; set role x' -- prepare`,
])('%s would not pin', async (sql) => {
  expect(await reasonsToPin(sql)).toEqual([]);
});
