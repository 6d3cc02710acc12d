// One Lambda environment of the runner: its parent sends it events, one at a time.
import { SQS, type SQSClientConfig } from '@aws-sdk/client-sqs';
import type { SQSEvent } from 'aws-lambda';
import { runnerHandler } from '../../functions/handlers/runner.ts';
import { Database } from '../../packages/database/database.ts';
import { postgresDriver } from '../../packages/database/postgres.ts';
import { answerParent } from './child.ts';
import { engineOn, lambdaContext } from './lambda-engine.ts';

export type RunnerQuestion =
  { open: { databaseUrl: string; queueUrl: string; config: SQSClientConfig } } | SQSEvent | 'memory';

/** In bytes. `peak` is the most that was ever resident. */
export type Memory = NodeJS.MemoryUsage & { peak: number };

let handler: ReturnType<typeof runnerHandler>;

answerParent((question: RunnerQuestion) => {
  if (question === 'memory') return { ...process.memoryUsage(), peak: process.resourceUsage().maxRSS * 1024 };
  if ('Records' in question) return handler(question, lambdaContext());
  const { databaseUrl, queueUrl, config } = question.open;
  const sqs = { queueUrl, client: new SQS(config) };
  handler = runnerHandler(engineOn(new Database(postgresDriver({ connectionString: databaseUrl })), sqs), sqs);
  return 'open';
});
