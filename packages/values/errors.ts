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

  static of(issues: Issue[]): Refusal {
    return new Refusal('invalid', issues.map(describeIssue).join('\n'), issues);
  }
}

export function describeIssue({ message, field, line }: Issue): string {
  return [line && `line ${line}`, field, message].filter(Boolean).join(': ');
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

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
