import { buffer } from 'node:stream/consumers';
import type { Turn } from '../../api/routes/turns.ts';
import { decodeText } from '../../api/text.ts';
import { Refusal } from '../../values/errors.ts';
import { writeJson } from '../../values/json.ts';
import { prompt } from '../asking/prompt.ts';
import { streamTurn, type Thread } from '../asking/turn.ts';
import { EXIT } from '../exit.ts';
import { callApi, findServer } from '../remote.ts';
import { hint } from '../spelling.ts';
import { type Format, printJson, warn } from '../terminal.ts';

interface AskOptions extends Format {
  session?: string;
  model?: string;
}

export async function ask(agent: string, words: string[], { json, session, model }: AskOptions): Promise<void> {
  const thread = { server: findServer(), agent, session: session ?? `ask/${crypto.randomUUID()}`, model };
  const take = json ? printTurn : streamTurn;
  if (words.length > 0 || !process.stdin.isTTY) {
    if (!(await take(thread, await questionOf(words)))) process.exitCode = EXIT.failed;
    return;
  }

  warn(`Session ${thread.session}. Ctrl-D ends it.`);
  for (let line = await prompt('> '); line !== undefined; line = await prompt('> ')) {
    if (!line.trim()) continue;
    await take(thread, line).catch((error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
      warn(`error: ${error.message}`);
    });
  }
}

/** Standard input stands for the word `-`, and for no words at all. */
async function questionOf(words: string[]): Promise<string> {
  const given = words.length > 0 ? words : ['-'];
  const piped = given.includes('-') ? decodeText(await buffer(process.stdin), 'standard input') : '';
  const question = given.map((word) => (word === '-' ? piped.replaceAll('\r\n', '\n').trim() : word)).join(' ');
  if (!question.trim()) throw new Error('there is no question; give it as text, or on standard input');
  return question;
}

async function printTurn({ server, agent, session, model }: Thread, input: string): Promise<boolean> {
  const turn = await callApi<Turn>(server, 'POST', ['agents', agent, 'turns'], {
    body: writeJson({ input, session, model }),
  });
  printJson(turn);
  if (turn.status !== 'succeeded')
    warn(`${turn.error ?? `The turn is ${turn.status}.`}\nTo see its run: ${hint(`show ${turn.run}`)}`);
  return turn.status === 'succeeded';
}
