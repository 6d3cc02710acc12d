import middy, { type PluginExecutionMode } from '@middy/core';
import type { Context } from 'aws-lambda';
import { flushTelemetry } from '../../packages/telemetry/telemetry.ts';
import { errorType, logError } from '../../packages/values/log.ts';
import { openTelemetry } from '../resources/telemetry.ts';

export type Handler<Event, Result> = (event: Event, context: Context) => Promise<Result>;

interface Options {
  /** For a function that streams its response. */
  executionMode?: PluginExecutionMode;
  /** Lets an error out whole. Only for a function that handles no caller's data. */
  plainErrors?: boolean;
}

/** The middleware that every function has. One that streams is not done when its handler is, so it flushes by itself. */
export function wrap<Event, Result>(
  handler: Handler<Event, Result>,
  { plainErrors, ...options }: Options = {},
): Handler<Event, Result> {
  openTelemetry();
  const wrapped = middy<Event, Result>(options)
    .onError(({ error, context }) => logError('invocation failed', error, { request_id: context.awsRequestId }))
    .handler(handler);
  const invoke: Handler<Event, Result> = (...args) =>
    wrapped(...args).catch((error) => {
      // Lambda logs a thrown error with all of its fields, and Postgres puts the values of a row in those.
      throw plainErrors ? error : new Error(`the invocation failed (${errorType(error)}); its log has the cause`);
    });
  return options.executionMode ? invoke : (event, context) => invoke(event, context).finally(flushTelemetry);
}
