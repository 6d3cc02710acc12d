import { deadLetterHandler } from './handlers/dead-letter.ts';
import { openBackend } from './resources/backend.ts';

export const handler = deadLetterHandler(openBackend());
