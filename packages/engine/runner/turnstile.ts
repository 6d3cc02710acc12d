/** Lets roots through in order, a few at a time and while there is room. A root is in line once, and inside once. */
export class Turnstile {
  readonly #width: number;
  readonly #hasRoom: () => boolean;
  readonly #line = new Map<string, () => void>();
  readonly #inside = new Set<string>();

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
      this.#inside.delete(rootId);
      this.admit();
    }
  }

  /** Call it when room may have appeared. */
  admit(): void {
    for (const [rootId, letIn] of this.#line) {
      if (this.#inside.size >= this.#width || !this.#hasRoom()) return;
      if (this.#inside.has(rootId)) continue;
      this.#line.delete(rootId);
      this.#inside.add(rootId);
      letIn();
    }
  }
}
