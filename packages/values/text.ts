// Other people's text, made fit to be shown to a person.
import { writeJson } from './json.ts';

/** Control characters but newline and tab, and the marks that reorder text. */
const UNSAFE = /[^\P{Cc}\n\t]|\p{Bidi_Control}/gu;

/** CRLF is a line's end. The escapes are JSON's, so JSON keeps its meaning. */
export function harmless(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Text as it is, and anything else as JSON. */
export function textOf(value: unknown, indent?: number): string {
  return typeof value === 'string' ? value : writeJson(value, indent);
}

/** Leaves no half of a surrogate pair. */
export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).replace(/\p{Surrogate}$/u, '')}…` : text;
}
