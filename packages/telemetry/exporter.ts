// The only file that loads OpenTelemetry. Spans reach it finished, with their own ids and times, so it needs no tracer.
import { SpanKind, SpanStatusCode, TraceFlags } from '@opentelemetry/api';
import { ExportResultCode, millisToHrTime, parseKeyPairsIntoRecord } from '@opentelemetry/core';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { detectResources, envDetector, type Resource, resourceFromAttributes } from '@opentelemetry/resources';
import { BatchSpanProcessor, type ReadableSpan } from '@opentelemetry/sdk-trace';
import type { Span } from './spans.ts';

const NAME = 'percolate';
const EXPORT_MS = 2000;
/** Past this, spans are dropped rather than held. */
const MOST_HELD = 10_000;

export interface Collector {
  endpoint: string;
  headers?(): Promise<string | undefined>;
}

export interface Exporter {
  add(span: Span): void;
  flush(): Promise<void>;
}

export function openExporter({ endpoint, headers }: Collector, onLoss: (error: unknown) => void): Exporter {
  const resource = resourceFromAttributes({ 'service.name': NAME }).merge(
    detectResources({ detectors: [envDetector] }),
  );
  const otlp = new OTLPTraceExporter({
    url: `${endpoint.replace(/\/$/, '')}/v1/traces`,
    headers: async () => parseKeyPairsIntoRecord(await headers?.()),
    timeoutMillis: EXPORT_MS,
    // A connection does not survive a function's freeze.
    keepAlive: false,
  });
  const batches = new BatchSpanProcessor({
    exporter: {
      export: (spans, done) =>
        otlp.export(spans, ({ error }) => {
          if (error) onLoss(error);
          // Reported here for timed batches and flushes alike, so the processor has nothing to add.
          done({ code: ExportResultCode.SUCCESS });
        }),
      shutdown: () => otlp.shutdown(),
    },
    maxQueueSize: MOST_HELD,
    scheduledDelayMillis: 1000,
  });
  return {
    add: (span) => batches.onEnd(readable(span, resource)),
    // The second waits for batches that were already on their way.
    flush: () => batches.forceFlush().then(() => otlp.forceFlush()),
  };
}

function readable(span: Span, resource: Resource): ReadableSpan {
  const { name, traceId, spanId, parentId, start, end, attributes } = span;
  const trace = { traceId, traceFlags: TraceFlags.SAMPLED };
  return {
    name,
    kind: span.client ? SpanKind.CLIENT : SpanKind.INTERNAL,
    spanContext: () => ({ ...trace, spanId }),
    parentSpanContext: parentId ? { ...trace, spanId: parentId } : undefined,
    startTime: millisToHrTime(start),
    endTime: millisToHrTime(end),
    duration: millisToHrTime(end - start),
    status: { code: attributes['error.type'] ? SpanStatusCode.ERROR : SpanStatusCode.UNSET },
    attributes: Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined)),
    links: [],
    events: [],
    ended: true,
    resource,
    instrumentationScope: { name: NAME },
    droppedAttributesCount: 0,
    droppedEventsCount: 0,
    droppedLinksCount: 0,
  };
}
