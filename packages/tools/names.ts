import { createHash } from 'node:crypto';

/** The longest tool name that the model APIs take. */
const MAX_LENGTH = 64;
const HASH_LENGTH = 8;

/**
 * Names a server's tools. Where a name is too long or shared, it ends in a hash of the operation's `identity`,
 * so that it does not depend on the order in which the server lists them.
 */
export function toolNamer(server: string, operations: string[]): (operation: string, identity: string) => string {
  const plain = (operation: string): string => `${server}__${operation}`.replace(/[^\w-]+/g, '_');
  const uses = new Map<string, number>();
  for (const name of operations.map(plain)) uses.set(name, (uses.get(name) ?? 0) + 1);

  return (operation, identity) => {
    const name = plain(operation);
    if (name.length <= MAX_LENGTH && uses.get(name) === 1) return name;
    const hash = createHash('sha256').update(`${server} ${identity}`).digest('hex').slice(0, HASH_LENGTH);
    return `${name.slice(0, MAX_LENGTH - HASH_LENGTH - 1)}_${hash}`;
  };
}
