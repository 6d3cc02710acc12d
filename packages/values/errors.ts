export type RefusalKind =
  'invalid' | 'unauthenticated' | 'forbidden' | 'not_found' | 'conflict' | 'too_large' | 'timeout' | 'unavailable';

/** One fault in a caller's input. */
export interface Issue {
  message: string;
  field?: string;
  line?: number;
}

/** A request that we will not carry out. Its message is written for the caller, and nothing was stored. */
export class Refusal extends Error {
  readonly kind: RefusalKind;
  readonly issues: Issue[];

  constructor(kind: RefusalKind, message: string, issues: Issue[] = []) {
    super(message);
    this.kind = kind;
    this.issues = issues;
  }

  static of(issues: Issue[], kind: RefusalKind = 'invalid'): Refusal {
    return new Refusal(kind, issues.map(describeIssue).join('\n'), issues);
  }
}

export function describeIssue({ message, field, line }: Issue): string {
  return [line && `line ${line}`, field, message].filter(Boolean).join(': ');
}

/** For an issue's `line`. CRLF is one break. */
export function countLineBreaks(text: string): number {
  return text.match(/\r\n?|\n/g)?.length ?? 0;
}

export interface FailureTraits {
  /** Another attempt could succeed. */
  retryable?: boolean;
  retryAfterSeconds?: number;
  /** The call may have had its effect (a timeout, a 5xx), so a saga has to undo it. */
  uncertain?: boolean;
}

/** An attempt at a step that failed. The engine's retry policy decides what follows. */
export class Failure extends Error {
  readonly traits: FailureTraits;

  constructor(message: string, traits: FailureTraits = {}) {
    super(message);
    this.traits = traits;
  }
}

/** Not a failure: the step gives its lease back without using an attempt, and goes on later from what it has recorded. */
export class Pause extends Error {
  /** Without it, the step waits with no process until `p8_core.wake_step`. */
  readonly seconds: number | undefined;

  constructor(reason: string, seconds?: number) {
    super(reason);
    this.seconds = seconds;
  }
}

/** Long enough not to spin while a deploy replaces the functions. */
const SUPERSEDED_SECONDS = 10;

/** A deploy has changed or dropped a routine that this process still calls. Its work waits for the new code. */
export class Superseded extends Pause {
  constructor() {
    super('the server is being upgraded; try again', SUPERSEDED_SECONDS);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
