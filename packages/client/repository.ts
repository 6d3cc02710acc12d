import type { z } from 'zod';
import { describeIssue } from '../values/errors.ts';
import { documentOf, nameOf } from './agent-document.ts';
import { hasStatus, invalid, PercolateError } from './error.ts';
import { revive } from './revive.ts';
import type { Abortable, Applied, Stamps } from './shapes.ts';
import { type Transport, toJson } from './transport.ts';

/** Small enough for a slow database to index well within a statement's time. */
const BATCH = { records: 500, characters: 1024 * 1024 };

/** An entity's records. Given a name in place of a zod object, it leaves all checking to the server. */
export class Repository<Input, Output> {
  readonly #transport: Transport;
  readonly #schema: z.ZodObject | undefined;
  readonly #path: string[];

  constructor(transport: Transport, entity: z.ZodObject | string) {
    this.#transport = transport;
    this.#schema = typeof entity === 'string' ? undefined : entity;
    this.#path = ['entities', nameOf(entity), 'records'];
  }

  /** Applies the agent, and with it the table. `settings` are more keys of its document, such as `model` or `tools`. */
  async register(settings: Record<string, unknown> = {}, { signal }: Abortable = {}): Promise<Applied> {
    if (!this.#schema) throw invalid('only a zod object can be registered; use apply() for a document');
    return this.#transport.post(['definitions'], { ...documentOf(this.#schema), ...settings }, { signal });
  }

  /** Each batch is all or nothing. An array is checked whole before the first is sent. */
  async save(records: Iterable<Input> | AsyncIterable<Input>, { signal }: Abortable = {}): Promise<{ saved: number }> {
    const progress = { stored: 0, saved: 0 };
    const send = async (batch: string[]): Promise<void> => {
      try {
        const sending = { body: batch.join('\n'), headers: { 'content-type': 'application/jsonl' }, signal };
        progress.saved += (await this.#transport.call<{ saved: number }>('POST', this.#path, sending)).saved;
        progress.stored += batch.length;
      } catch (error) {
        // Edges count towards a request's limit too, and only the server knows how many there are.
        if (!hasStatus(error, 413) || batch.length === 1) throw locate(error, progress.stored);
        await send(batch.slice(0, batch.length >> 1));
        await send(batch.slice(batch.length >> 1));
      }
    };
    try {
      const lines = Array.isArray(records) ? records.map((record, at) => this.#line(record, at)) : this.#lines(records);
      for await (const batch of batches(lines)) await send(batch);
    } catch (error) {
      if (error instanceof PercolateError) error.stored = progress.stored;
      throw error;
    }
    return { saved: progress.saved };
  }

  /** Oldest first. */
  async *list(options?: Abortable): AsyncGenerator<Output & Stamps, void> {
    for await (const record of this.#transport.list(this.#path, options)) {
      yield revive(this.#schema, record) as Output & Stamps;
    }
  }

  delete(id: string, { signal }: Abortable = {}): Promise<void> {
    return this.#transport.call('DELETE', [...this.#path, id], { signal });
  }

  async *#lines(records: Iterable<Input> | AsyncIterable<Input>): AsyncGenerator<string> {
    let index = 0;
    for await (const record of records) yield this.#line(record, index++);
  }

  #line(record: Input, index: number): string {
    const parsed = this.#schema?.safeParse(record);
    if (!parsed?.error) return toJson(parsed?.data ?? record);
    const issues = parsed.error.issues.map(({ path, message }) => ({ field: [index, ...path].join('.'), message }));
    throw invalid(issues.map(describeIssue).join('\n'), issues);
  }
}

async function* batches(lines: Iterable<string> | AsyncIterable<string>): AsyncGenerator<string[]> {
  let batch: string[] = [];
  let characters = 0;
  for await (const line of lines) {
    if (batch.length === BATCH.records || (batch.length > 0 && characters + line.length > BATCH.characters)) {
      yield batch;
      [batch, characters] = [[], 0];
    }
    batch.push(line);
    characters += line.length;
  }
  if (batch.length > 0) yield batch;
}

/** The server counts the lines of a batch, where the caller counts records. */
function locate(error: unknown, before: number): unknown {
  if (!(error instanceof PercolateError) || error.problem.issues.length === 0) return error;
  const issues = error.problem.issues.map(({ line, field, message }) => ({
    field: [line ? before + line - 1 : [], field ?? []].flat().join('.'),
    message,
  }));
  return new PercolateError({ ...error.problem, detail: issues.map(describeIssue).join('\n'), issues });
}
