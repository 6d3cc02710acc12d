import { fileURLToPath } from 'node:url';
import { bundleFiles } from '../../packages/cli/bundle.ts';
import { readTextFile } from '../../packages/cli/files.ts';
import { callApi } from '../../packages/cli/remote.ts';
import type { ServerAddress } from '../../packages/cli/server-file.ts';
import { onPortOrAny } from '../../packages/cli/serving.ts';
import type { Environment } from '../../packages/cli/settings.ts';
import { writeJson } from '../../packages/values/json.ts';
import { startScriptedModel } from '../scripted-model.ts';
import { roasteryScript } from './script.ts';
import { startShop } from './shop.ts';

/** The address that the documents are written with. */
const USUAL_SHOP = new URL('http://127.0.0.1:8781');

const REAL_MODELS = {
  OPENAI_API_KEY: { name: 'openai', api: 'openai-chat', model: 'gpt-4o-mini' },
  ANTHROPIC_API_KEY: { name: 'anthropic', api: 'anthropic', model: 'claude-haiku-4-5' },
};

export interface Roastery {
  shopUrl: string;
  /** `scripted`, or a real model's own name. */
  model: string;
  /** What to start, as in `POST /v1/workflows/{workflow}/runs` with `{input}`. */
  workflow: string;
  input: { ticket: string };
  close(): Promise<void>;
}

export interface RoasteryOptions {
  /** With a model's key in it, the example uses that model, so the server needs the key too. */
  env?: Environment;
  /** Try the port that the documents name, so that they can be edited and applied as they stand. */
  usualPort?: boolean;
}

/** Starts the shop and the model on loopback, then applies the example and loads its records on this server. */
export async function setUpRoastery(
  server: ServerAddress,
  { env = {}, usualPort }: RoasteryOptions = {},
): Promise<Roastery> {
  const shop = await onPortOrAny(usualPort ? Number(USUAL_SHOP.port) : 0, startShop);
  const real = Object.entries(REAL_MODELS).find(([key]) => env[key])?.[1];
  const scripted = real ? undefined : await startScriptedModel(roasteryScript);
  const model = real ?? { name: 'scripted', api: 'openai-chat', model: 'scripted', base_url: scripted?.url };
  const close = async (): Promise<void> => {
    await Promise.all([shop.close(), scripted?.close()]);
  };

  try {
    const documents = bundleFiles([here('definitions')]).text.replaceAll(USUAL_SHOP.origin, shop.url);
    await callApi(server, 'POST', ['definitions'], {
      headers: { 'content-type': 'application/yaml' },
      body: `${documents}---\n${writeJson({ kind: 'model', ...model, default: true })}\n`,
    });
    await callApi(server, 'POST', ['entities', 'Ticket', 'records'], { body: readTextFile(here('tickets.json')) });
  } catch (error) {
    await close();
    throw error;
  }
  return { shopUrl: shop.url, model: model.model, workflow: 'answer-ticket', input: { ticket: 'T-1001' }, close };
}

function here(name: string): string {
  return fileURLToPath(new URL(name, import.meta.url));
}
