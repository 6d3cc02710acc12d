import { relayHandler } from './handlers/relay.ts';
import { openBackend } from './resources/backend.ts';

export const handler = relayHandler(openBackend());
