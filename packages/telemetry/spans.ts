import { AsyncLocalStorage } from 'node:async_hooks';
import { createHash, randomBytes } from 'node:crypto';
import { Pause } from '../values/errors.ts';
import { errorType, log } from '../values/log.ts';
import type { Collector, Exporter } from './exporter.ts';

/** Ids, names of definitions and numbers: never inputs, prompts or secrets. */
export type Attributes = Record<string, string | number | string[] | undefined>;

export interface SpanContext {
  traceId: string;
  spanId: string;
}

export interface Span extends SpanContext {
  name: string;
  parentId?: string;
  /** It is a call to another service. */
  client?: boolean;
  /** In epoch milliseconds. */
  start: number;
  end: number;
  /** With `error.type`, the span has failed. */
  attributes: Attributes;
}

export interface Operation<Result = unknown> extends Pick<Span, 'name' | 'client' | 'attributes'> {
  /** By default the span that is under way. With neither, there is no run, and nothing is traced. */
  parent?: SpanContext;
  outcome?(result: Result): Attributes;
}

const current = new AsyncLocalStorage<SpanContext>();
let collector: Collector | undefined;
let exporter: Promise<Exporter> | undefined;

export function setCollector(given: Collector | undefined): void {
  collector = given;
  exporter = undefined;
}

export function isTracing(): boolean {
  return collector !== undefined;
}

/** Any process can name the span of a run (by its id) or a step (by its idempotency key), so messages carry no context. */
export function derivedContext(rootId: string, key: string): SpanContext {
  return { traceId: rootId.replaceAll('-', ''), spanId: createHash('sha256').update(key).digest('hex').slice(0, 16) };
}

/** Does the work in a span. With tracing off, the operation is not even described. */
export function traced<Result>(describe: () => Operation<Result>, work: () => Promise<Result>): Promise<Result> {
  return collector ? inSpan(describe(), work) : work();
}

/** For an outbound call: W3C Trace Context. */
export function traceHeaders(): { traceparent: string } | undefined {
  const span = current.getStore();
  return span && { traceparent: `00-${span.traceId}-${span.spanId}-01` };
}

export function recordSpan(span: Span): void {
  if (!collector) return;
  const target = collector;
  exporter ??= import('./exporter.ts').then(({ openExporter }) => openExporter(target, noteLoss));
  exporter.then(({ add }) => add(span)).catch(noteLoss);
}

export async function flushSpans(): Promise<void> {
  await exporter?.then(({ flush }) => flush()).catch(noteLoss);
}

async function inSpan<Result>(operation: Operation<Result>, work: () => Promise<Result>): Promise<Result> {
  const { parent = current.getStore(), outcome, name, client, attributes } = operation;
  if (!parent) return work();
  const context = { traceId: parent.traceId, spanId: randomBytes(8).toString('hex') };
  const start = Date.now();
  const began = performance.now();
  try {
    const result = await current.run(context, work);
    Object.assign(attributes, outcome?.(result));
    return result;
  } catch (error) {
    if (!(error instanceof Pause)) attributes['error.type'] = errorType(error);
    throw error;
  } finally {
    const end = start + performance.now() - began;
    recordSpan({ ...context, parentId: parent.spanId, name, client, start, end, attributes });
  }
}

function noteLoss(error: unknown): void {
  log('warn', 'spans not exported', { error_type: errorType(error) });
}
