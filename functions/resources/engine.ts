import { Engine } from '../../packages/engine/engine.ts';
import { createNetwork } from '../../packages/outbound/network.ts';
import { openBackend } from './backend.ts';
import { credentialsUnder } from './secrets.ts';
import { optionalSetting, setting } from './settings.ts';

export function openEngine(): Engine {
  const network = createNetwork({
    secrets: credentialsUnder(setting('P8_CREDENTIALS_PREFIX')),
    // Lambda's own runtime API listens on loopback.
    allowLoopback: false,
    allowedHosts: optionalSetting('P8_ALLOWED_HOSTS')?.split(',') ?? [],
  });
  return new Engine({ ...openBackend(), network });
}
