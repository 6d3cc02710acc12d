import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { openLocalDatabase } from '../packages/database/open.ts';
import { testDatabase } from './support/database.ts';

test('a message that falls due while the relay takes it is not delayed', async () => {
  const { database, admin } = await openLocalDatabase(await testDatabase());
  onTestFinished(() => database.close());
  // A minute passes between any two readings of this clock.
  await admin('create sequence public.minutes');
  await admin('grant usage on public.minutes to public');
  await admin(
    `create or replace function p8_core.now() returns timestamptz language sql volatile
     return timestamptz '2030-01-01 00:00Z' + nextval('public.minutes') * interval '1 minute'`,
  );
  const [soon, later] = [randomUUID(), randomUUID()];
  await admin(
    `insert into p8_core.outbox (tenant_id, root_id, due_at)
     values ($1, $1, '2030-01-01 00:01:01Z'), ($2, $2, '2030-01-02 00:00Z')`,
    [soon, later],
  );
  const envelopes = await database.call('exchange_outbox', { sent: [], limit: 10 });
  const delays = Object.fromEntries(envelopes.map(({ root_id, delay_seconds }) => [root_id, delay_seconds]));
  expect(delays).toEqual({ [soon]: 0, [later]: 900 });
});
