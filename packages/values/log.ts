import { messageOf } from './errors.ts';

/** One JSON line on standard error. Fields hold ids, never inputs, prompts or secrets. */
export function logError(event: string, error: unknown, fields: Record<string, string | number> = {}): void {
  console.error(JSON.stringify({ level: 'error', event, ...fields, error: messageOf(error) }));
}
