import { Engine } from '../../packages/engine/engine.ts';
import { createNetwork } from '../../packages/outbound/network.ts';
import { createVault } from '../../packages/outbound/vault.ts';
import { openBackend } from './backend.ts';
import { credentialsUnder, encryptionKeysIn } from './secrets.ts';
import { optionalSetting, setting } from './settings.ts';

export function openEngine(): Engine {
  const backend = openBackend();
  const network = createNetwork({
    secrets: credentialsUnder(setting('P8_CREDENTIALS_PREFIX')),
    vault: createVault(backend.database, encryptionKeysIn(setting('P8_ENCRYPTION_KEY_SECRET'))),
    // Lambda's own runtime API listens on loopback.
    allowLoopback: false,
    allowedHosts: optionalSetting('P8_ALLOWED_HOSTS')?.split(',') ?? [],
  });
  return new Engine({ ...backend, network });
}
