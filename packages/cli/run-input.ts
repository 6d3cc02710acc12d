import { isJsonObject, type Json, type JsonObject, readJson, writeJson } from '../values/json.ts';
import { readTextFile } from './files.ts';

/** JSON on the command line, or `@FILE`. */
export function jsonArgument(text: string, what: string): Json {
  return text.startsWith('@') ? readJson(readTextFile(text.slice(1)), text.slice(1)) : readJson(text, what);
}

/** `--input`, with each `key=value` laid over it. */
export function runInput(pairs: string[], input = '{}'): JsonObject {
  const base = jsonArgument(input, '--input');
  if (!isJsonObject(base)) throw new Error('--input must be a JSON object, such as {"ticket": "T-1001"}');
  return { ...base, ...Object.fromEntries(pairs.map(readPair)) };
}

function readPair(pair: string): [string, Json] {
  const at = pair.indexOf('=');
  if (at < 1) throw new Error(`"${pair}" is not of the form key=value; for a JSON object, use --input`);
  return [pair.slice(0, at), readValue(pair.slice(at + 1))];
}

/** JSON where it is JSON, and otherwise text. `1.10` stays text too, since as a number it would lose a digit. */
function readValue(text: string): Json {
  try {
    const value = readJson(text, 'the value');
    return typeof value === 'number' && writeJson(value) !== text ? text : value;
  } catch {
    return text;
  }
}
