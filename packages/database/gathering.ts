import { setImmediate as nextTurn } from 'node:timers/promises';

/** A group that takes longer than this stops holding up the next. */
const PATIENCE_MS = 50;

/** Sends items in groups, one group at a time: those that arrive meanwhile are the next. A full group leaves at once. */
export class Gathering<Item> {
  readonly #most: number;
  readonly #send: (group: Item[]) => Promise<void>;
  #waiting: Item[] = [];
  #draining = false;

  /** `send` must not reject. */
  constructor(most: number, send: (group: Item[]) => Promise<void>) {
    this.#most = most;
    this.#send = send;
  }

  add(item: Item): void {
    if (this.#waiting.push(item) === this.#most) void this.#send(this.#waiting.splice(0));
    else if (!this.#draining) void this.#drain();
  }

  async #drain(): Promise<void> {
    this.#draining = true;
    for (await nextTurn(); this.#waiting.length > 0; await nextTurn()) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise((resolve) => {
        timer = setTimeout(resolve, PATIENCE_MS);
        void this.#send(this.#waiting.splice(0)).then(resolve);
      });
      clearTimeout(timer);
    }
    this.#draining = false;
  }
}
