import { apiHandler } from './handlers/api.ts';
import { openEngine } from './resources/engine.ts';

export const handler = apiHandler(openEngine());
