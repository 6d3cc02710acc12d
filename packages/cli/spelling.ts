// Hints are there to be pasted, so they spell the command as this user has to type it.
import { dirname, sep } from 'node:path';

const { npm_package_name, npm_package_json = '', npm_command } = process.env;

/** Set when one of the checkout's own scripts started this process. */
export const CHECKOUT =
  npm_package_name === 'percolate-serverless' && npm_command !== 'exec' ? dirname(npm_package_json) : undefined;

/** The command, for someone who stands in this folder. */
export function spelling(folder = process.cwd()): string {
  if (CHECKOUT) {
    const inside = `${folder}${sep}`.startsWith(`${CHECKOUT}${sep}`);
    return inside ? 'npm run -s p8 --' : `npm --prefix ${shellWord(CHECKOUT)} run -s p8 --`;
  }
  return npm_command || process.argv[1]?.includes(`node_modules${sep}.bin`) ? 'npx p8' : 'p8';
}

export function hint(words: string): string {
  return `${spelling()} ${words}`;
}

/** Code that knows nothing of terminals, such as the server's, names a command in quotes: `"p8 load"`. */
export function respell(message: string): string {
  return message.replaceAll('"p8 ', () => `"${spelling()} `);
}

export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
