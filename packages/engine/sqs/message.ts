import { isJsonObject, readJson, writeJson } from '../../values/json.ts';
import type { Message } from '../queue.ts';

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

export function writeMessage({ root_id }: Message): string {
  return writeJson({ root_id });
}

/** Ignores fields that it does not know, since old and new runners share the queue during a deploy. */
export function readMessage(body: string): Message | undefined {
  try {
    const value = readJson(body, 'the message');
    const rootId = isJsonObject(value) && value.root_id;
    return typeof rootId === 'string' && UUID.test(rootId) ? { root_id: rootId } : undefined;
  } catch {
    return undefined;
  }
}
