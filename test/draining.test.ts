// Old code against a database that a deploy has already migrated. Putting a routine back stands for new code taking over.
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { migrate } from '../packages/database/migrator.ts';
import { connectAdmin } from '../packages/database/postgres.ts';
import { getOrder, given, server, shop } from './support/agents.ts';
import { eventually, moveClock, startObedientService, workflowOf } from './support/runs.ts';

const service = await startObedientService();
afterAll(() => service.close());

const rename = (from, to) => server.admin(`alter function p8_core.${from} rename to ${to}`);
const once = { attempts: 1 };
let skipped = 0;

test.each([
  ['begin_turn', 'is dropped', []],
  ['record_messages', 'is dropped', []],
  ['answer_turn', 'has other parameters', ['create function p8_core.answer_turn(_other int) returns int return 1']],
])('when %s %s, a turn waits for new code and uses no attempt', async (routine, _, changes) => {
  given.script = ({ messages }) => (messages.length > 1 ? { text: 'Sent' } : { calls: [getOrder(1)] });
  const workflow = await workflowOf(server, [{ id: 'ask', agent: 'Clerk', input: 'Where is it?', retry: once }]);
  await rename(routine, 'moved');
  for (const change of changes) await server.admin(change);

  const { id } = await server.start(workflow);
  const waiting = `select attempts from p8_core.open_steps where run_id = $1 and state = 'ready' and uncertain`;
  await eventually(async () => expect(await server.admin(waiting, [id])).toEqual([{ attempts: '0' }]));

  await server.admin(`drop function if exists p8_core.${routine}(int)`);
  await rename('moved', routine);
  skipped += 60;
  await moveClock(server, skipped);
  expect(await server.finished(id)).toMatchObject({ status: 'succeeded', steps: [{ attempts: 1 }] });
  expect(shop.requests).toHaveLength(1);
});

test('a request is told to try again', async () => {
  await rename('query_mode', 'moved');
  onTestFinished(() => rename('moved', 'query_mode'));
  const { status, headers } = await server.post('/v1/query', { query: 'LOOKUP "nothing"' });
  expect([status, headers.get('retry-after')]).toEqual([503, '1']);
});

test('when runs cannot be advanced, a result in flight is kept and the delivery fails, to come again', async () => {
  const workflow = await workflowOf(server, [
    { id: 'pay', rest: service.at('/held/pay'), retry: once },
    { id: 'book', needs: ['pay'], sql: 'select 1 as one' },
  ]);
  const { id } = await server.start(workflow);
  await service.called('/held/pay');
  await rename('advance', 'moved');
  await service.release('/held/pay');
  await eventually(async () => expect((await server.get(`/v1/runs/${id}`)).body.steps[0].status).toBe('succeeded'));
  await expect(server.engine.deliver({ root_id: id })).rejects.toThrow('being upgraded');

  await rename('moved', 'advance');
  await server.engine.deliver({ root_id: id });
  expect((await server.finished(id)).status).toBe('succeeded');
  expect(service.calls('/held/pay')).toHaveLength(1);
});

test("an unknown function in a user's SQL is still the user's fault", async () => {
  const { status } = await server.post('/v1/query', { query: 'SQL select lower(1, 2)' });
  expect(status).toBe(400);
});

test.skipIf(!server.databaseUrl).each(['record', 'renew_leases'])(
  'a migration that changes the signature of %s, which results in flight need, is refused',
  async (routine) => {
    const directory = mkdtempSync(join(tmpdir(), 'p8-draining-'));
    const admin = await connectAdmin(server.databaseUrl);
    onTestFinished(() => admin.close().finally(() => rmSync(directory, { recursive: true })));
    cpSync('migrations', directory, { recursive: true });
    const files = readdirSync(directory, { recursive: true }).filter((name) => name.endsWith('.sql'));
    for (const path of files.map((name) => join(directory, name))) {
      const changed = readFileSync(path, 'utf8')
        .replace(`replace function p8_core.${routine}(`, '$&_added int, ')
        // Its name alone is ambiguous while both signatures exist.
        .replace(new RegExp(`(?<!replace function )p8_core\\.${routine}\\b(?!\\()`, 'g'), 'p8_core.hold_lease');
      writeFileSync(path, changed);
    }
    await expect(migrate(admin, { directory })).rejects.toThrow('keep their signatures');
  },
);
