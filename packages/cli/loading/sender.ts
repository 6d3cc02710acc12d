import type { ReadRecord } from '../../records/read.ts';
import { Refusal } from '../../values/errors.ts';
import { callApi } from '../remote.ts';
import type { ServerAddress } from '../server-file.ts';

/** A full batch. Larger ones are no faster, and hold up others on the embedded database's one connection. */
const BATCH = { rows: 2000, characters: 1024 * 1024 };
/** Batches start small and are sized to take this long at most, far from a statement's 30 s however slow the server. */
const AIM_MILLISECONDS = 2000;
const FIRST_SHARE = 1 / 16;

/** Saves records in order, a batch at a time, and knows how far it has got. */
export class Sender {
  /** Records that the server has confirmed, duplicates too. */
  sent = 0;
  readonly #post: (body: string) => Promise<unknown>;
  #batch: { line: number; json: string }[] = [];
  #rows = 0;
  #characters = 0;
  #share = FIRST_SHARE;
  #lastSentLine = 0;
  /** The server may have saved the batch, but has not said so. */
  #inDoubt = false;

  constructor(server: ServerAddress, entity: string) {
    const headers = { 'content-type': 'application/jsonl' };
    this.#post = (body) => callApi(server, 'POST', ['entities', entity, 'records'], { headers, body });
  }

  async add({ line, json, rows }: ReadRecord): Promise<void> {
    const share = Math.max((this.#rows + rows) / BATCH.rows, (this.#characters + json.length) / BATCH.characters);
    if (share > this.#share) await this.flush();
    this.#batch.push({ line, json });
    this.#rows += rows;
    this.#characters += json.length;
  }

  async flush(): Promise<void> {
    const last = this.#batch.at(-1);
    if (!last) return;
    const start = performance.now();
    this.#inDoubt = true;
    await this.#post(this.#batch.map(({ json }) => json).join('\n')).catch((error: unknown) => {
      throw error instanceof Refusal ? this.#locate(error) : error;
    });
    this.#share = Math.min(1, this.#share * Math.min(2, AIM_MILLISECONDS / (performance.now() - start)));
    this.sent += this.#batch.length;
    this.#lastSentLine = last.line;
    [this.#batch, this.#rows, this.#characters, this.#inDoubt] = [[], 0, 0, false];
  }

  /** What became of a load that stops here. */
  outcome(source: string): string {
    const saved =
      this.sent === 0
        ? `nothing was saved from ${source}`
        : `the first ${this.sent} records of ${source} were saved, up to the one on line ${this.#lastSentLine}`;
    return this.#inDoubt ? `${saved}, except perhaps the next ${this.#batch.length}, which got no answer` : saved;
  }

  /** The server counts the lines of the batch, not of the file. */
  #locate(refusal: Refusal): Refusal {
    this.#inDoubt = refusal.kind === 'unavailable';
    const issues = refusal.issues.map((issue) => ({ ...issue, line: this.#batch[(issue.line ?? 0) - 1]?.line }));
    const lines = `lines ${this.#batch[0]?.line} to ${this.#batch.at(-1)?.line}`;
    return Refusal.of(issues.length > 0 ? issues : [{ message: `${lines}: ${refusal.message}` }]);
  }
}
