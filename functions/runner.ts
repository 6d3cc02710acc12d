import { runnerHandler } from './handlers/runner.ts';
import { openEngine } from './resources/engine.ts';
import { setting } from './resources/settings.ts';

export const handler = runnerHandler(openEngine(), { queueUrl: setting('P8_QUEUE_URL') });
