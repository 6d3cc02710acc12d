/** Limits how many jobs run at once. A job that finds no slot in time is told so, and does without. */
export class Slots {
  readonly #patienceMs: number;
  readonly #line = new Set<() => void>();
  #free: number;

  constructor(count: number, patienceMs: number) {
    this.#free = count;
    this.#patienceMs = patienceMs;
  }

  async use<Result>(job: (hasSlot: boolean) => Promise<Result>): Promise<Result> {
    if (this.#free > 0) this.#free--;
    else if (!(await this.#turn())) return job(false);
    try {
      return await job(true);
    } finally {
      const [next] = this.#line;
      if (next) next();
      else this.#free++;
    }
  }

  #turn(): Promise<boolean> {
    return new Promise((resolve) => {
      const leave = (hasSlot: boolean): void => {
        clearTimeout(timer);
        this.#line.delete(take);
        resolve(hasSlot);
      };
      const take = (): void => leave(true);
      const timer = setTimeout(leave, this.#patienceMs, false);
      this.#line.add(take);
    });
  }
}
