import { messageOf, Refusal } from '../values/errors.ts';
import { respell } from './spelling.ts';
import { type Format, printJson, warn } from './terminal.ts';

export const EXIT = { failed: 1, usage: 2, unreachable: 3, interrupted: 130 } as const;

/** No server answered, so trying again may help. */
export class Unreachable extends Error {}

export function reportFailure(error: unknown, { json }: Format): void {
  warn(`error: ${respell(messageOf(error))}`);
  if (json) printJson({ error: messageOf(error), issues: error instanceof Refusal ? error.issues : [] });
  process.exitCode = error instanceof Unreachable ? EXIT.unreachable : EXIT.failed;
}
