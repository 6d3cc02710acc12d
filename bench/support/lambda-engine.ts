// What a function's handler is given, away from AWS.
import { randomUUID } from 'node:crypto';
import type { Context } from 'aws-lambda';
import type { Database } from '../../packages/database/database.ts';
import { Engine } from '../../packages/engine/engine.ts';
import { sqsQueue } from '../../packages/engine/sqs/queue.ts';
import { createNetwork } from '../../packages/outbound/network.ts';
import { createVault } from '../../packages/outbound/vault.ts';

export function engineOn(database: Database, sqs: Parameters<typeof sqsQueue>[0]): Engine {
  const network = createNetwork({
    vault: createVault(database, async () => undefined),
    secrets: async () => undefined,
    allowLoopback: true,
    allowedHosts: [],
  });
  return new Engine({ database, network, queue: sqsQueue(sqs) });
}

export const lambdaContext = (): Context =>
  ({ awsRequestId: randomUUID(), getRemainingTimeInMillis: () => 900_000 }) as unknown as Context;
