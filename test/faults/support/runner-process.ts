// A child process that stands in for one Lambda environment: its parent sends it events for the real runner handler.
import { runnerHandler } from '../../../functions/handlers/runner.ts';
import { Database } from '../../../packages/database/database.ts';
import { postgresDriver } from '../../../packages/database/postgres.ts';
import { Engine } from '../../../packages/engine/engine.ts';
import { sqsQueue } from '../../../packages/engine/sqs/queue.ts';
import { createNetwork } from '../../../packages/outbound/network.ts';
import { lambdaContext } from '../../support/lambdas.ts';

/** Has each rest call say which process and attempt it comes from, and tells the parent which replies it has reported. */
class WatchedDatabase extends Database {
  async call(routine, args) {
    const reply = await super.call(routine, args);
    if (routine === 'record') {
      const reported = JSON.parse(args.reports).filter(({ root_id }) => reply.roots.includes(root_id));
      process.send({ results: reported.flatMap(({ result }) => result?.reply ?? []) });
    }
    for (const { kind, attempts } of (reply?.progress ?? reply)?.claims ?? []) {
      for (const { input, attempt } of kind === 'rest' ? attempts : []) {
        input.headers = { 'x-runner': process.pid, 'x-attempt': attempt };
      }
    }
    return reply;
  }
}

const options = { queueUrl: process.env.P8_QUEUE_URL };
const engine = new Engine({
  database: new WatchedDatabase(postgresDriver({ connectionString: process.env.DATABASE_URL })),
  network: createNetwork({ secrets: async () => undefined, allowLoopback: true, allowedHosts: [] }),
  queue: sqsQueue(options),
  leaseSeconds: Number(process.env.P8_LEASE_SECONDS),
});
const handler = runnerHandler(engine, options);

process.on('message', async (event) => process.send({ response: await handler(event, lambdaContext()) }));
process.on('disconnect', () => process.exit());
process.send({ ready: true });
