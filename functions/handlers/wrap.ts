import middy from '@middy/core';
import type { Context } from 'aws-lambda';
import { flushTelemetry } from '../../packages/telemetry/telemetry.ts';
import { logError } from '../../packages/values/log.ts';
import { openTelemetry } from '../resources/telemetry.ts';

export type Handler<Event, Result> = (event: Event, context: Context) => Promise<Result>;

/** The middleware that every function has. One that streams is not done when its handler is, so it flushes by itself. */
export function wrap<Event, Result>(
  handler: Handler<Event, Result>,
  options: { streamifyResponse?: boolean } = {},
): Handler<Event, Result> {
  openTelemetry();
  const wrapped = middy<Event, Result>(options)
    .onError(({ error, context }) => logError('invocation failed', error, { request_id: context.awsRequestId }))
    .handler(handler);
  return options.streamifyResponse ? wrapped : (event, context) => wrapped(event, context).finally(flushTelemetry);
}
