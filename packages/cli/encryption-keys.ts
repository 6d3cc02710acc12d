import { randomBytes } from 'node:crypto';
import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Keys, parseKeys } from '../outbound/cipher.ts';
import { readTextFile } from './files.ts';
import type { Environment } from './settings.ts';

/** The keys for tenants' credentials: P8_ENCRYPTION_KEY, or else a file in the data folder, which the caller holds. */
export function localEncryptionKeys(env: Environment, dataDir?: string): Keys | undefined {
  if (env.P8_ENCRYPTION_KEY) return parseKeys(env.P8_ENCRYPTION_KEY, 'P8_ENCRYPTION_KEY');
  if (!dataDir) return undefined;
  const file = join(dataDir, 'encryption.key');
  if (!existsSync(file)) {
    // On the disk, and whole, before anything is encrypted with it.
    writeFileSync(`${file}.new`, `${randomBytes(32).toString('base64')}\n`, { mode: 0o600, flush: true });
    renameSync(`${file}.new`, file);
  }
  return parseKeys(readTextFile(file), file);
}
