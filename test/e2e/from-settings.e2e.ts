import { exec } from 'node:child_process';
import { promisify } from 'node:util';
import { endToEnd } from './suite.ts';

const { env } = process;
if (!env.P8_URL || !env.P8_KEY) throw new Error("set P8_URL to the deployment's URL, and P8_KEY to an operator's key");

const command = (line) => line && (() => promisify(exec)(line));

endToEnd(() => ({
  url: env.P8_URL.replace(/\/$/, ''),
  key: env.P8_KEY,
  model: env.P8_E2E_MODEL,
  databaseUrl: env.P8_E2E_DATABASE_URL,
  tick: command(env.P8_E2E_TICK),
  killRunners: command(env.P8_E2E_KILL_RUNNERS),
  reviveRunners: command(env.P8_E2E_REVIVE_RUNNERS),
}));
