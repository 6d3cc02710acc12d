import middy from '@middy/core';
import type { Context } from 'aws-lambda';
import { logError } from '../../packages/values/log.ts';

export type Handler<Event, Result> = (event: Event, context: Context) => Promise<Result>;

/** The middleware that every function has. */
export function wrap<Event, Result>(
  handler: Handler<Event, Result>,
  options: { streamifyResponse?: boolean } = {},
): Handler<Event, Result> {
  return middy<Event, Result>(options)
    .onError(({ error, context }) => logError('invocation failed', error, { request_id: context.awsRequestId }))
    .handler(handler);
}
