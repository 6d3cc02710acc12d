import { randomBytes } from 'node:crypto';
import pg from 'pg';
import { deadLetterHandler } from '../../../functions/handlers/dead-letter.ts';
import { createApp } from '../../../packages/api/app.ts';
import { listenOnLoopback } from '../../../packages/cli/serving.ts';
import { ensureLogin } from '../../../packages/database/logins.ts';
import { openLocalDatabase } from '../../../packages/database/open.ts';
import { connectAdmin } from '../../../packages/database/postgres.ts';
import { Engine } from '../../../packages/engine/engine.ts';
import { sqsQueue } from '../../../packages/engine/sqs/queue.ts';
import { createNetwork } from '../../../packages/outbound/network.ts';
import { invokeWith } from '../../support/lambdas.ts';
import { effects } from '../../support/runs.ts';
import { clientFor } from '../../support/server.ts';
import { startSqs } from '../../support/sqs.ts';
import { urlWith } from '../../support/urls.ts';
import { prepareRunners, RunnerDied } from './runners.ts';

async function runnerLogin(url) {
  const name = `runner_${randomBytes(6).toString('hex')}`;
  const admin = await connectAdmin(url);
  await ensureLogin(admin, { name, password: name, roles: ['p8_runner'] }).finally(() => admin.close());
  return urlWith(url, { user: name, password: name });
}

/** The deployed shape: an API that only queues, SQS, and runners in other processes. Nothing polls or ticks by itself. */
export async function startStack(url, { leaseSeconds }) {
  const { database, operatorKey } = await openLocalDatabase({ url });
  const sqs = await startSqs();
  const queue = sqsQueue({ queueUrl: sqs.queueUrl, client: sqs.client });
  const network = createNetwork({ secrets: async () => undefined, allowLoopback: true, allowedHosts: [] });
  const engine = new Engine({ database, network, queue });
  const server = await listenOnLoopback(0, createApp(engine).fetch);
  const api = clientFor({ url: server.url, key: operatorKey });
  await api.apply(effects.definition);

  const runners = await prepareRunners({
    ...sqs.env,
    AWS_EC2_METADATA_DISABLED: 'true',
    DATABASE_URL: await runnerLogin(url),
    P8_QUEUE_URL: sqs.queueUrl,
    P8_LEASE_SECONDS: leaseSeconds,
  });
  const pool = new pg.Pool({ connectionString: url });
  // Some tests restart the server under these connections. A query on one still rejects.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  const admin = async (sql, parameters?) => (await pool.query(sql, parameters)).rows;
  const onDeadLetter = deadLetterHandler({ database, queue });

  return {
    ...api,
    engine,
    sqs,
    runners,
    admin,
    /** Hands a batch to a runner. Resolves with the messages that failed, or `died`. */
    invoke: (runner, messages) =>
      invokeWith(sqs, sqs.queueUrl, runner.handler, messages).catch((error) =>
        error instanceof RunnerDied ? 'died' : Promise.reject(error),
      ),
    /** Hands what is in the dead-letter queue to its function, and resolves with the messages that it handled. */
    async handleDeadLetters(waitSeconds = 0) {
      const messages = await sqs.receive(sqs.deadLetterUrl, waitSeconds);
      const failed = await invokeWith(sqs, sqs.deadLetterUrl, onDeadLetter, messages);
      return messages.filter((message) => !failed.includes(message));
    },
    /** Opens a transaction that holds what this statement locks. */
    async hold(sql, parameters?) {
      const client = await pool.connect();
      await client.query('begin');
      await client.query(sql, parameters);
      return {
        query: (text, values?) => client.query(text, values),
        release: () => client.query('rollback').finally(() => client.release()),
      };
    },
    /** The backends of this database that wait for a lock. */
    blocked: async () =>
      admin(`select pid from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`),
    async close() {
      await runners.close();
      await Promise.all([server.close(), engine.close(), network.close()]);
      await Promise.all([database.close(), pool.end(), sqs.close()]);
    },
  };
}
