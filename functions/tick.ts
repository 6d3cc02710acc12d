import { tickHandler } from './handlers/tick.ts';
import { openBackend } from './resources/backend.ts';

export const handler = tickHandler(openBackend());
