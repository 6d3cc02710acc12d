// What reading a tool server gives, and how long and large that may be, whatever its protocol.
import type { ImportedTools } from '../definitions/kinds/kind.ts';

/** Larger than a request, since the documents of the biggest public APIs are. */
export const IMPORT_BYTES = 20 * 1024 * 1024;
/** The apply that waits for it has to answer within API Gateway's time. */
export const IMPORT_MS = 20_000;

export interface Skipped {
  operation: string;
  reason: string;
}

export interface ImportedServer extends ImportedTools {
  skipped: Skipped[];
}
