import { Failure, Refusal } from '../values/errors.ts';
import type { Json, JsonObject } from '../values/json.ts';
import type { Engine } from './engine.ts';
import type { Progress } from './progress.ts';
import { failureReport, type Report, successReport } from './runner/report.ts';

export interface WorkItem {
  lease: string;
  input: Json;
  run: string;
  workflow: string;
  step: string;
  index: number | null;
  attempt: number;
  idempotency_key: string;
  lease_seconds: number;
  expires_at: string;
}

interface LeaseReply {
  held?: boolean;
  progress?: Progress | null;
  expires_at?: string;
  unchecked?: JsonObject;
}

/** What one of the user's own workers can do. */
export class Work {
  readonly #engine: Engine;
  readonly #workerId: string;

  constructor(engine: Engine, workerId: string) {
    this.#engine = engine;
    this.#workerId = workerId;
  }

  async claim(queue: string, limit: number): Promise<WorkItem[]> {
    const { items, progress } = await this.#engine.database
      .as(this.#workerId)
      .call<{ items: WorkItem[]; progress: Progress }>('claim_work', { queue, limit });
    await this.#engine.follow(progress);
    return items;
  }

  async heartbeat(lease: string): Promise<{ expires_at?: string }> {
    const { expires_at } = await this.#call('renew_work', { lease });
    return { expires_at };
  }

  /** A result that cannot be kept fails the attempt, and the worker is told why. */
  async complete(lease: string, result: Json): Promise<void> {
    const step = { lease, root_id: '', output_schema: null };
    try {
      const { unchecked } = await this.#report(await successReport(step, { result }), false);
      if (unchecked) await this.#report(await successReport({ ...step, output_schema: unchecked }, { result }), true);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      await this.#report(failureReport(step, error), true);
      throw new Refusal('invalid', `${error.message}; this attempt has failed`);
    }
  }

  async fail(
    lease: string,
    { error, terminal, uncertain }: { error: string; terminal: boolean; uncertain: boolean },
  ): Promise<void> {
    await this.#report(
      failureReport({ lease, root_id: '' }, new Failure(error, { retryable: !terminal, uncertain })),
      true,
    );
  }

  #report({ lease, json }: Report, checked: boolean): Promise<LeaseReply> {
    return this.#call('report_work', { lease, report: json, checked });
  }

  async #call(routine: string, args: Record<string, unknown>): Promise<LeaseReply> {
    const reply = await this.#engine.database.as(this.#workerId).call<LeaseReply>(routine, args);
    await this.#engine.follow(reply.progress ?? null);
    if (reply.held === false) {
      throw new Refusal('conflict', 'this lease has ended: it expired, or its step was finished or cancelled');
    }
    return reply;
  }
}
