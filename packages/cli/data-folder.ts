import { closeSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { Refusal } from '../values/errors.ts';
import { writeJson } from '../values/json.ts';
import { readServerFile, type ServerAddress, serverFile } from './server-file.ts';

export interface DataFolder {
  /** Lets the other commands find this server. */
  announce(address: ServerAddress): void;
  release(): void;
}

/** The lock is the kernel's, so one process gets it, and it ends with that process however it dies. */
export function holdDataFolder(dataDir: string): DataFolder {
  const { tryLock }: { tryLock(descriptor: number): boolean } = createRequire(import.meta.url)('fs-native-extensions');
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const lock = openSync(join(dataDir, 'server.lock'), 'a', 0o600);
  if (!tryLock(lock)) {
    closeSync(lock);
    const holder = readServerFile(dataDir)?.url ?? 'still starting';
    throw new Refusal(
      'conflict',
      `the data folder ${resolve(dataDir)} is already in use by another p8 dev (${holder}); stop that one, or choose another folder with --data`,
    );
  }

  const file = serverFile(dataDir);
  const withdraw = (): void => rmSync(file, { force: true });
  withdraw();
  return {
    announce(address) {
      // Renamed into place, so that nobody reads half of it.
      writeFileSync(`${file}.new`, writeJson(address), { mode: 0o600 });
      renameSync(`${file}.new`, file);
    },
    release() {
      withdraw();
      closeSync(lock);
    },
  };
}
