import { Failure, Refusal } from './errors.ts';

export const LOG_LEVELS = ['error', 'warn', 'info'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

/** Ids, names of definitions and numbers: never inputs, prompts or secrets. */
export type LogFields = Record<string, string | number | boolean | null | undefined>;

/** Where a message starts to quote a value, or gives a URL. */
const QUOTATION = /((?<!\w)['`]|["{[\n]|\w+:\/\/).*/s;
const FRAMES = 3;

let threshold: LogLevel = 'error';
let errorCount = 0;

export function setLogLevel(level: LogLevel): void {
  threshold = level;
}

export function isLogged(level: LogLevel): boolean {
  return LOG_LEVELS.indexOf(level) <= LOG_LEVELS.indexOf(threshold);
}

/** One JSON line. */
export function log(level: LogLevel, event: string, fields: LogFields): void {
  if (isLogged(level)) console[level](JSON.stringify({ time: new Date(), level, event, ...fields }));
}

/** For a fault of the server or of what it runs on. A run's own failures are warnings. */
export function logError(event: string, error: unknown, fields: LogFields = {}): void {
  errorCount++;
  log('error', event, { ...fields, ...(typeof error === 'string' ? { error } : describe(error)) });
}

/** How many errors were logged since the last call. */
export function takeErrorCount(): number {
  const count = errorCount;
  errorCount = 0;
  return count;
}

/** A word for what went wrong, which holds none of a caller's data. */
export function errorType(error: unknown): string {
  if (error instanceof Refusal) return error.kind;
  if (error instanceof Failure) {
    const [, status, timeout] = error.message.match(/^(?:model \S+: )?(?:HTTP (\d{3})\b|(timed out))/) ?? [];
    return status ?? (timeout ? 'timeout' : 'failure');
  }
  if (!(error instanceof Error)) return 'unknown';
  return 'code' in error && typeof error.code === 'string' ? error.code : error.name;
}

function describe(error: unknown): LogFields {
  const error_type = errorType(error);
  // These are written for a caller, and repeat inputs and replies freely. The run keeps them, under its own access rules.
  if (!(error instanceof Error) || error instanceof Failure || error instanceof Refusal) return { error_type };
  const frames = error.stack
    ?.split(error.message)
    .at(-1)
    ?.match(/(?<=^ +at ).+/gm);
  const at = frames?.slice(0, FRAMES).join(' < ');
  // Parsers repeat their input with no quotation marks.
  if (error instanceof SyntaxError || error instanceof RangeError) return { error_type, at };
  return { error_type, error: error.message.replace(QUOTATION, '…'), at };
}
