import { afterAll, beforeAll, expect, test } from 'vitest';
import { startServer } from './support/server.ts';

const OURS = `('p8'::regnamespace, 'p8_core'::regnamespace, 'entities'::regnamespace)`;

/** Definer functions that a step, a SQL login or a route can run without the function checking the caller, and why. */
const NEED_NO_CALLER = {
  'p8_core.authenticate': 'is given a key instead',
  'p8_core.act_as_key': 'is given a key instead',
  'p8_core.sign_in': 'is given a JWT that the server has verified',
  'p8_core.act_as': 'is how a server says who is calling',
  'p8_core.advance': 'does only what is due, and tells only the runner',
  'p8_core.report_stall': 'does only what is due, and tells only the runner',
  'p8_core.get_credential': 'gives only ciphertext, to the runner',
  'p8_core.ended_runs': 'gives only names, states and times, to the runner, for spans and metrics',
  'p8_core.hold_lease': 'needs the lease',
  'p8_core.may_insert': 'reads nothing but its arguments',
  'p8_core.record': 'needs the leases',
  'p8_core.renew_leases': 'needs the leases',
  'p8_core.exchange_outbox': 'gives only ids, to the relay',
};

/** What a definer function calls to learn who the caller is, or which lease it acts under. */
const GUARDS = ['checked_identity', 'hold_lease'];

// Each finds one kind of hole. Beside it stands an example, to show that it would be found.
const HOLES = {
  'a table without row-level security': {
    query: `select oid::regclass::text as name from pg_class
            where relnamespace in ${OURS} and relkind in ('r', 'p') and not relrowsecurity`,
    example: ['create table p8_core.hole ()'],
  },
  "a view with its owner's rights": {
    query: `select oid::regclass::text as name from pg_class
            where relnamespace in ${OURS} and relkind in ('v', 'm')
              and not coalesce(reloptions && '{security_invoker=true, security_invoker=on}', false)`,
    example: ['create view p8.hole as select * from p8_core.runs'],
  },
  'a policy that lets anyone through, or has an IS NULL branch': {
    query: `select tablename as name from pg_policies, lateral (select concat(qual, with_check)) as policy (rule)
            where schemaname in ('p8', 'p8_core', 'entities')
              and (rule ~* 'is null' or rule !~ 'p8(_core)?\\.')`,
    example: ['create table p8_core.hole (id int)', 'create policy open on p8_core.hole using (true)'],
  },
  'a tenant or owner that can be null': {
    query: `select attrelid::regclass::text as name from pg_attribute join pg_class on oid = attrelid
            where relnamespace in ${OURS} and relkind in ('r', 'p') and attname in ('tenant_id', 'owner_id') and not attnotnull`,
    example: ['create table p8_core.hole (owner_id uuid)'],
  },
  'a routine that everybody may run': {
    query: `select oid::regproc::text as name from pg_proc
            where pronamespace in ${OURS} and has_function_privilege('public', oid, 'execute')`,
    example: ['create function p8.hole() returns int return 1'],
  },
  "a definer function on its caller's search path": {
    query: `select oid::regproc::text as name from pg_proc
            where pronamespace in ${OURS} and prosecdef
              and not exists (select from unnest(proconfig) as setting where setting like 'search_path=pg_catalog,%pg_temp')`,
    example: ['create function p8.hole() returns int security definer return 1'],
  },
  'a definer function that never checks the caller': {
    query: `with recursive routines as (
              select oid, pronamespace::regnamespace || '.' || proname as name, proname, prosecdef,
                coalesce(pg_get_function_sqlbody(oid), prosrc) as body
              from pg_proc where pronamespace in ${OURS}
            ), guarded as (
              select name from routines where proname = any ('{${GUARDS}}')
              union
              select routines.name from routines join guarded on strpos(routines.body, guarded.name || '(') > 0
              -- These run steps as a run's owner, which says nothing about who asked.
              where routines.name not in ('p8_core.drive', 'p8_core.attempt', 'p8_core.act', 'p8_core.begin_child')
            )
            select name from routines
            where prosecdef and name not in (table guarded) and name <> all ('{${Object.keys(NEED_NO_CALLER)}}')
              and (
                has_function_privilege('p8_step', oid, 'execute') and name not like '%sandboxed' and proname <> 'parameter_types'
                or has_function_privilege('p8_client', oid, 'execute')
                or has_function_privilege('p8_api', oid, 'execute')
              )`,
    example: [
      'create function p8.hole() returns bigint security definer return (select count(*) from p8_core.runs)',
      'grant execute on function p8.hole to p8_caller',
    ],
  },
  'a deferred trigger': {
    query: `select tgrelid::regclass::text as name from pg_trigger join pg_class on pg_class.oid = tgrelid
            where relnamespace in ${OURS} and tgdeferrable`,
    example: ['create table p8_core.hole (id int unique deferrable)'],
  },
  'a write that a step could make to the engine': {
    query: `select oid::regclass::text as name from pg_class
            where relnamespace in ('p8'::regnamespace, 'p8_core'::regnamespace) and relkind in ('r', 'p')
              and (has_table_privilege('p8_step', oid, 'insert, update, delete, truncate')
                or has_table_privilege('p8_client', oid, 'insert, update, delete, truncate'))`,
    example: ['create table p8_core.hole ()', 'grant delete on p8_core.hole to p8_caller'],
  },
};

let server;
beforeAll(async () => {
  server = await startServer();
  await server.apply({ kind: 'agent', name: 'Note', description: 'Notes.', properties: { name: { type: 'string' } } });
});
afterAll(() => server.close());

test.each(Object.entries(HOLES))('the catalogue holds no case of %s', async (_, { query, example }) => {
  expect(await server.admin(query)).toEqual([]);

  for (const statement of example) await server.admin(statement);
  const found = await server.admin(query);
  for (const object of ['table if exists p8_core.hole', 'view if exists p8.hole', 'function if exists p8.hole']) {
    await server.admin(`drop ${object}`);
  }
  expect(found).toEqual([{ name: expect.stringContaining('hole') }]);
});

test("the server's login owns nothing, and has no way round row-level security", async () => {
  const [login] = await server.engine.database.driver.query(
    `select rolsuper, rolbypassrls, rolcreaterole, pg_has_role('p8_owner', 'member') as is_owner,
       exists (select from pg_class where relowner = pg_roles.oid) as owns,
       has_database_privilege(current_database(), 'temporary') as makes_temporary_tables
     from pg_roles where rolname = session_user`,
  );
  expect(Object.entries(login).filter(([, value]) => value !== 'f')).toEqual([]);
});

test('steps and SQL logins cannot name the internals or create anything', async () => {
  const rows = await server.admin(
    `select role, nspname from unnest('{p8_step, p8_client}'::name[]) as role, pg_namespace
     where nspname = 'p8_core' and has_schema_privilege(role, oid, 'usage') or has_schema_privilege(role, oid, 'create')`,
  );
  expect(rows).toEqual([]);
});
