import { countLineBreaks } from '../values/errors.ts';
import { quote, refuseLine } from './row.ts';

export type Bytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
export type Text = AsyncGenerator<string, void>;

/** Readers hold one piece's records at a time, and check their limits between pieces. */
const PIECE_BYTES = 64 * 1024;

/** UTF-8 as pieces of text, without its BOM. No piece ends between a CR and its LF. */
export async function* decode(bytes: Bytes): Text {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  let line = 1;
  let held = '';
  const next = (piece?: Uint8Array): string => {
    try {
      return held + decoder.decode(piece, { stream: piece !== undefined });
    } catch {
      return refuseEncoding(held + Buffer.from(piece ?? []).toString(), line);
    }
  };
  for await (const chunk of bytes) {
    for (let at = 0; at < chunk.length; at += PIECE_BYTES) {
      const text = next(chunk.subarray(at, at + PIECE_BYTES));
      held = text.endsWith('\r') ? '\r' : '';
      const whole = held ? text.slice(0, -1) : text;
      line += countLineBreaks(whole);
      yield whole;
    }
  }
  yield next();
}

function refuseEncoding(garbled: string, firstLine: number): never {
  // A piece may begin inside a sound character.
  const found = /\p{L}{0,20}(?<!^\uFFFD{0,2})\uFFFD[\p{L}\uFFFD]{0,20}/u.exec(garbled);
  const line = firstLine + countLineBreaks(garbled.slice(0, found?.index ?? 0));
  const what = found ? quote(found[0]) : 'the text';
  return refuseLine(line, `${what} is not valid UTF-8; save the file with that encoding ("CSV UTF-8" in Excel)`);
}

/** Reads until `enough` says so or the text ends. What follows stays in `text`. */
export async function readHead(text: Text, enough: (head: string) => boolean): Promise<string> {
  let head = '';
  while (!enough(head)) {
    const { done, value } = await text.next();
    if (done) break;
    head += value;
  }
  return head;
}

export async function* prepend(head: string, text: Text): Text {
  yield head;
  yield* text;
}
