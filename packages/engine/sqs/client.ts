import type { SQS } from '@aws-sdk/client-sqs';

export interface SqsOptions {
  queueUrl: string;
  /** By default, a client that takes its region, credentials and endpoint from the AWS environment variables. */
  client?: SQS;
}

/** The most entries that SQS takes in one request, or hands out in one. */
export const BATCH_SIZE = 10;
/** The longest that SQS holds a poll open. */
export const POLL_SECONDS = 20;

let shared: SQS | undefined;

export async function clientOf({ client }: SqsOptions): Promise<SQS> {
  if (client) return client;
  const { SQS } = await import('@aws-sdk/client-sqs');
  shared ??= new SQS({
    useQueueUrlAsEndpoint: false,
    // Left alone, the SDK waits for ever.
    requestHandler: { connectionTimeout: 3000, requestTimeout: (POLL_SECONDS + 5) * 1000, throwOnRequestTimeout: true },
  });
  return shared;
}
