import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '../values/errors.ts';
import { LOG_LEVELS, log, setLogLevel } from '../values/log.ts';
import { reportEndings } from './endings.ts';
import { setDeployment, writeMetrics } from './metrics.ts';
import { flushSpans, setCollector } from './spans.ts';

/** The longest that a slow collector or database can keep a function from returning. */
const FLUSH_MS = 3000;

export interface TelemetrySettings {
  /** P8_LOG_LEVEL. */
  logLevel?: string;
  /** The metrics' one dimension. Without it, none are written. */
  deployment?: string;
  /** OTEL_EXPORTER_OTLP_ENDPOINT. Without it, nothing is traced. */
  endpoint?: string;
  /** Gives the text of OTEL_EXPORTER_OTLP_HEADERS, where that is kept outside the environment. */
  headers?(): Promise<string | undefined>;
}

/** For the whole process. */
export function configureTelemetry({ logLevel, deployment, endpoint, headers }: TelemetrySettings): void {
  const level = LOG_LEVELS.find((known) => known === (logLevel?.trim().toLowerCase() || 'error'));
  if (!level) throw new Refusal('invalid', `P8_LOG_LEVEL must be one of ${LOG_LEVELS.join(', ')}`);
  if (endpoint && !(/^https?:\/\//.test(endpoint) && URL.canParse(endpoint))) {
    throw new Refusal('invalid', 'OTEL_EXPORTER_OTLP_ENDPOINT must be an http:// or https:// URL');
  }
  setLogLevel(level);
  setDeployment(deployment);
  setCollector(endpoint ? { endpoint, headers } : undefined);
}

/** Sends what is held, before the process freezes or ends. It never rejects. */
export async function flushTelemetry(): Promise<void> {
  const done = new AbortController();
  const late = sleep(FLUSH_MS, undefined, { signal: done.signal }).then(
    () => log('warn', 'telemetry not flushed in time', {}),
    () => {},
  );
  await Promise.race([reportEndings().then(flushSpans), late]);
  done.abort();
  writeMetrics();
}
