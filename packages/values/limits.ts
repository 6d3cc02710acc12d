const MB = 1024 * 1024;

/** Every size that is refused past a point. docs/limits.md states them for users. */
export const LIMITS = {
  /** Under Lambda's 6 MB. */
  requestBytes: 5 * MB,
  /** As JSON. It has to fit in a request. */
  recordBytes: 4 * MB,
  /** What the embedded database saves well within a statement's time: records, and records with their edges. */
  requestRecords: 10_000,
  requestRows: 20_000,
  nesting: 64,
  workflowSteps: 1000,
  resultBytes: MB,
  /** Postgres's parser takes about 500 bytes of memory for each. */
  queryCharacters: 100_000,
  queryRows: 1000,
  matrixChildren: 100_000,
  /** An outbound call has to fit in one Lambda invocation, with time left to record it. */
  callSeconds: 600,
} as const;

export function megabytes(bytes: number): string {
  return `${bytes / MB} MB`;
}
