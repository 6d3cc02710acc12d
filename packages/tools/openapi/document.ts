import { Faults } from '../../definitions/faults.ts';
import { parseUrl } from '../../outbound/encoding.ts';
import type { Outbound } from '../../outbound/outbound.ts';
import { failureOfStatus } from '../../outbound/status.ts';
import { messageOf, Refusal } from '../../values/errors.ts';
import { type Json, type JsonObject, readJson } from '../../values/json.ts';
import { IMPORT_BYTES, IMPORT_MS } from '../imported.ts';
import { objectOf } from './nodes.ts';

/** The document, and its address when it was given as a URL. */
export async function loadDocument(given: Json, outbound: Outbound): Promise<{ document: JsonObject; address?: URL }> {
  try {
    if (typeof given !== 'string') return { document: checkVersion(given) };
    // The document itself, pasted as a block of text.
    if (/[\n{]/.test(given.trim())) return { document: checkVersion(await parse(given)) };
    const address = parseUrl(given.trim());
    return { document: checkVersion(await parse(await download(address, outbound))), address };
  } catch (error) {
    throw Refusal.of([{ field: 'openapi', message: `cannot be read: ${messageOf(error)}` }]);
  }
}

async function download(url: URL, outbound: Outbound): Promise<string> {
  const signal = AbortSignal.timeout(IMPORT_MS);
  const { status, headers, text } = await outbound.send({ url, method: 'GET', maxBytes: IMPORT_BYTES, signal });
  if (status >= 300) throw failureOfStatus(status, headers, text);
  return text;
}

async function parse(text: string): Promise<Json | undefined> {
  if (/^\s*</.test(text)) throw new Error('it is a web page; give the address of the JSON or YAML document behind it');
  if (/^\s*\{/.test(text)) return readJson(text, 'the document');
  const { readYaml } = await import('../../definitions/yaml.ts');
  const faults = new Faults(text, 'error');
  const [source] = readYaml(text, faults);
  faults.refuseIfAny();
  return source?.value;
}

function checkVersion(value: Json | undefined): JsonObject {
  const document = objectOf(value);
  // Unquoted in YAML, 2.0 and 3.0 are numbers.
  if (/^3(?:\.|$)/.test(String(document.openapi)) || /^2(?:\.0)?$/.test(String(document.swagger))) return document;
  throw new Error('it has neither "openapi: 3.x" nor "swagger: 2.0" at its top');
}
