/** Lets roots through in order, a few at a time and while there is room. A root stands in line only once. */
export class Turnstile {
  readonly #width: number;
  readonly #hasRoom: () => boolean;
  readonly #line = new Map<string, () => void>();
  #inside = 0;

  constructor(width: number, hasRoom: () => boolean) {
    this.#width = width;
    this.#hasRoom = hasRoom;
  }

  /** Skips the work when the root is already in line, since that turn will see whatever this one would. */
  async pass(rootId: string, work: () => Promise<void>): Promise<void> {
    if (this.#line.has(rootId)) return;
    await new Promise<void>((resolve) => {
      this.#line.set(rootId, resolve);
      this.admit();
    });
    try {
      await work();
    } finally {
      this.#inside--;
      this.admit();
    }
  }

  /** Call it when room may have appeared. */
  admit(): void {
    for (const [rootId, letIn] of this.#line) {
      if (this.#inside >= this.#width || !this.#hasRoom()) return;
      this.#line.delete(rootId);
      this.#inside++;
      letIn();
    }
  }
}
