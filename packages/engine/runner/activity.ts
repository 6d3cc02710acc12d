interface RootActivity {
  jobs: number;
  deadline: number;
  ended: boolean;
  error?: unknown;
  waiters: { resolve(): void; reject(error: unknown): void }[];
}

/** The work under way in this process, by root run, so that a delivery can wait for everything that it led to. */
export class Activity {
  readonly #roots = new Map<string, RootActivity>();
  readonly #onUnheardError: (error: unknown, rootId: string) => void;

  constructor(onUnheardError: (error: unknown, rootId: string) => void) {
    this.#onUnheardError = onUnheardError;
  }

  /** When the invocation that works on this root ends, in epoch milliseconds. */
  deadline(rootId: string): number {
    return this.#roots.get(rootId)?.deadline ?? Infinity;
  }

  /** Whether there is work here for a root that is not known to have ended. */
  isUnderWay(rootId: string): boolean {
    return this.#roots.get(rootId)?.ended === false;
  }

  markEnded(runId: string): void {
    const root = this.#roots.get(runId);
    if (root) root.ended = true;
  }

  run(rootId: string, job: () => Promise<void>, deadline = Infinity): void {
    const root = this.#roots.getOrInsert(rootId, { jobs: 0, deadline, ended: false, waiters: [] });
    root.jobs++;
    job().then(
      () => this.#finish(rootId, root),
      (error) => {
        root.error ??= error;
        this.#finish(rootId, root);
      },
    );
  }

  /** Rejects if any of the root's jobs did. */
  quiet(rootId: string): Promise<void> {
    const root = this.#roots.get(rootId);
    return root ? new Promise((resolve, reject) => root.waiters.push({ resolve, reject })) : Promise.resolve();
  }

  async allQuiet(): Promise<void> {
    while (this.#roots.size > 0) await Promise.allSettled([...this.#roots.keys()].map((rootId) => this.quiet(rootId)));
  }

  #finish(rootId: string, root: RootActivity): void {
    if (--root.jobs > 0) return;
    this.#roots.delete(rootId);
    if (root.error && root.waiters.length === 0) this.#onUnheardError(root.error, rootId);
    for (const { resolve, reject } of root.waiters) {
      if (root.error) reject(root.error);
      else resolve();
    }
  }
}
