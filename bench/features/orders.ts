// The model of these features does what its question orders, so that each feature can choose its size.
import type { JsonObject } from '../../packages/values/json.ts';

export const WORD = 'parcel';

export type Order =
  /** Say `WORD` this many times, each in a chunk of its own. */
  | { words: number }
  /** Make any calls, in one reply. Then answer with how often `count` occurs in the other messages. */
  | { count: string; calls?: { name: string; arguments: JsonObject }[] };

export const order = (what: Order): string => JSON.stringify(what);
export const occurrences = (text: unknown, part: string): number => String(text).split(part).length - 1;

/** Its window is wide, so that no summary is written beside what is timed. */
export const obedientAgent = (name: string, settings: object = {}): object => ({
  kind: 'agent',
  name,
  description: 'You do as you are told.',
  model: 'obedient',
  discover: false,
  context: { window_messages: 1000 },
  ...settings,
});

export const obedientDefinitions = (url: string): object[] => [
  { kind: 'model', name: 'obedient', api: 'openai-chat', model: 'obedient', base_url: url },
  obedientAgent('Speaker'),
];
