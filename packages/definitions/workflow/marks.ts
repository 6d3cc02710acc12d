import { Refusal } from '../../values/errors.ts';
import type { Template } from '../compiled.ts';
import { type Piece, parseTemplate, stringTemplate } from '../template.ts';
import type { Site } from './site.ts';

/** A stray `{{` in a comment is no fault, so parsing has to go on past some. */
const MOST_STRAY_BRACES = 100;

/**
 * SQL or P8QL in which each `{{…}}` is swapped for a mark that reads as a name, so that the language's own scanner
 * says whether it is in a comment, in a string or bare.
 */
export class MarkedText {
  readonly text: string;
  readonly #mark = `p${crypto.randomUUID().slice(-12)}_`;
  readonly #pattern = new RegExp(`${this.#mark}(\\d+)_`);
  readonly #pieces: Piece[];

  constructor(written: string) {
    this.#pieces = parseTemplate(written, MOST_STRAY_BRACES);
    const faults = this.#pieces.filter(isFault);
    if (faults[0] && faults.length === MOST_STRAY_BRACES) throw new Refusal('invalid', faults[0].fault);
    this.text = this.#pieces.map((piece, at) => (typeof piece === 'string' ? piece : `${this.#mark}${at}_`)).join('');
  }

  hasMark(part: string): boolean {
    return part.includes(this.#mark);
  }

  /** Refuses a part that holds a stray `{{`. */
  piecesOf(part: string): Piece[] {
    const pieces = this.#unmark(part);
    const stray = pieces.find(isFault);
    if (stray) throw new Refusal('invalid', stray.fault);
    return pieces;
  }

  templateOf(part: string, site: Site): Template {
    return stringTemplate(this.piecesOf(part), site);
  }

  asWritten(part: string): string {
    return this.#unmark(part).map(labelOf).join('');
  }

  /** A refusal quotes the references as the author wrote them. */
  explain(error: unknown): unknown {
    return error instanceof Refusal ? new Refusal(error.kind, this.asWritten(error.message)) : error;
  }

  #unmark(part: string): Piece[] {
    return part.split(this.#pattern).flatMap((text, at) => (at % 2 ? this.#pieces[Number(text)] : text) || []);
  }
}

function isFault(piece: Piece): piece is { fault: string } {
  return typeof piece === 'object' && 'fault' in piece;
}

function labelOf(piece: Piece): string {
  if (typeof piece === 'string') return piece;
  return 'label' in piece ? piece.label : '{{';
}
