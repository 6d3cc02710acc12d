import type { Issue } from '../values/errors.ts';
import type { Turn } from './shapes.ts';

/** An RFC 9457 problem document. */
export interface Problem {
  type: string;
  title: string;
  status: number;
  detail: string;
  issues: Issue[];
}

/** All that the client throws, except the reason of an `AbortSignal`. */
export class PercolateError extends Error {
  override readonly name = 'PercolateError';
  readonly problem: Problem;
  /** As in HTTP. 0 when no answer came from the API. */
  readonly status: number;
  /** The turn, when it ended or waits without an answer. */
  turn?: Turn;
  /** From `save`: how many of the records given were stored before this. */
  stored?: number;

  constructor(problem: Pick<Problem, 'status' | 'title' | 'detail'> & Partial<Problem>, options?: { cause: unknown }) {
    super(problem.detail, options);
    this.problem = { type: 'about:blank', issues: [], ...problem };
    this.status = problem.status;
  }
}

export function invalid(detail: string, issues: Issue[] = []): PercolateError {
  return new PercolateError({ status: 400, title: 'Bad Request', detail, issues });
}

export function noAnswer(detail: string, cause?: unknown): PercolateError {
  return new PercolateError({ status: 0, title: 'No Answer', detail }, { cause });
}

export function hasStatus(error: unknown, ...statuses: number[]): error is PercolateError {
  return error instanceof PercolateError && statuses.includes(error.status);
}

/** Whether the same request could fare better later. */
export function isPassing(error: unknown): error is PercolateError {
  return hasStatus(error, 0, 429, 503);
}
