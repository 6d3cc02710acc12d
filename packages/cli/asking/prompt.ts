import { createInterface } from 'node:readline';

/** What the up arrow brings back. */
const history: string[] = [];

/** A line from the terminal, or nothing after Ctrl-C or Ctrl-D. Between prompts, Ctrl-C ends the program as usual. */
export function prompt(text: string): Promise<string | undefined> {
  const lines = createInterface({ input: process.stdin, output: process.stderr, history });
  return new Promise((resolve) => {
    lines.on('close', () => resolve(undefined));
    lines.question(text, (line) => {
      resolve(line);
      lines.close();
    });
  });
}
