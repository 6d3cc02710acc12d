import { type Issue, Refusal } from '../values/errors.ts';

const REPORTED_FAULTS = 50;

/** Gathers what is wrong with a text, so that its author sees it all at once, in the order of its lines. */
export class Faults {
  readonly #text: string;
  readonly #severity: 'error' | 'warning';
  readonly #found = new Map<string, { offset: number; message: string; field?: string }>();

  constructor(text: string, severity: 'error' | 'warning') {
    this.#text = text;
    this.#severity = severity;
  }

  /** A repeat counts once. When there are as many as we report, errors end the work and warnings are left out. */
  add(offset: number, message: string, field?: string): void {
    if (this.#found.size < REPORTED_FAULTS)
      this.#found.set(`${offset} ${field} ${message}`, { offset, message, field });
    else if (this.#severity === 'error') this.refuseIfAny();
  }

  /** The refusal to throw for a fault that leaves nothing more to read. */
  fatal(offset: number, message: string): Refusal {
    this.add(offset, message);
    return Refusal.of(this.issues());
  }

  refuseIfAny(): void {
    if (this.#found.size > 0) throw Refusal.of(this.issues());
  }

  issues(): Issue[] {
    return [...this.#found.values()]
      .sort((one, other) => one.offset - other.offset)
      .map(({ offset, message, field }) => ({ line: this.lineAt(offset), field, message }));
  }

  lineAt(offset: number): number {
    let line = 1;
    for (let at = this.#text.indexOf('\n'); at >= 0 && at < offset; at = this.#text.indexOf('\n', at + 1)) line++;
    return line;
  }
}
