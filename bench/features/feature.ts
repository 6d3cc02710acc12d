import { randomUUID } from 'node:crypto';
import type { World } from './world.ts';

/** The table's columns. */
export const WAYS = { http: 'HTTP API', client: 'Client', cli: 'CLI', sql: 'SQL' };
export type Way = keyof typeof WAYS;

/** Each way does the same thing, and gives a count of what it did. */
export interface Trial extends Partial<Record<Way, () => Promise<number>>> {
  expected: number;
  /** Not timed. It throws unless the effects that no reply shows are as they should be. */
  check?(): Promise<void>;
}

export interface Feature {
  name: string;
  unit: string;
  /** It is measured at a tenth of this, and at ten times. */
  usual: number;
  /** Not timed. It gives a function that readies one trial, also untimed. */
  setUp(world: World, size: number): Promise<() => Trial | Promise<Trial>>;
}

export const newName = (): string => `n${randomUUID().slice(0, 8)}`;
