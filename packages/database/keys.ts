import { createHash, randomBytes } from 'node:crypto';
import type { AdminConnection } from './database.ts';
import { asOwner } from './migrator.ts';

export function newKey(): string {
  return `p8_${randomBytes(32).toString('base64url')}`;
}

export function hashKey(key: string): string {
  return createHash('sha256').update(key).digest('hex');
}

/** Makes the first tenant, and its operator and admin with this key. Safe to repeat. */
export async function ensureOperator(admin: AdminConnection, key: string): Promise<void> {
  await asOwner(admin, () => admin.query('select p8_core.ensure_operator($1)', [hashKey(key)]));
}
