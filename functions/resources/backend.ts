import { Database } from '../../packages/database/database.ts';
import { postgresDriver } from '../../packages/database/postgres.ts';
import type { Queue } from '../../packages/engine/queue.ts';
import { BATCH_SIZE } from '../../packages/engine/sqs/client.ts';
import { sqsQueue } from '../../packages/engine/sqs/queue.ts';
import { connectionConfig } from './connection.ts';
import { setting } from './settings.ts';

export interface Backend {
  database: Database;
  queue: Queue;
}

/** Opened as needed: one for each message of a batch, and two so that slow SQL steps cannot hold up a lease's renewal. */
const MAX_CONNECTIONS = BATCH_SIZE + 2;

export function openBackend(): Backend {
  return {
    database: new Database(postgresDriver({ ...connectionConfig(), max: MAX_CONNECTIONS })),
    queue: sqsQueue({ queueUrl: setting('P8_QUEUE_URL') }),
  };
}
