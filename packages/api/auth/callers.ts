import type { Database, Routines } from '../../database/database.ts';
import { hashKey } from '../../database/keys.ts';
import { bearerKey } from '../input.ts';
import type { Caller, Sender } from '../route.ts';
import type { Issuer } from './issuer.ts';
import type { OidcOptions } from './settings.ts';

const REMEMBERED_CALLERS = 10_000;

type Serve = (sender: Sender) => Promise<Response>;

/** Finds who sent a request, by a key, a token or a JWT. */
export class Callers {
  readonly #database: Database;
  readonly #oidc: OidcOptions | undefined;
  /** By the hash of the key, oldest first. */
  readonly #remembered = new Map<string, Caller>();
  #issuer: Promise<Issuer> | undefined;

  constructor(database: Database, oidc?: OidcOptions) {
    this.#database = database;
    this.#oidc = oidc;
  }

  /**
   * Every call of the routines that `serve` is given checks the key again. So a `quick` request can start from a
   * remembered caller, as long as neither its reply nor its error leaves before one check has passed.
   */
  async serve(request: Request, quick: boolean, serve: Serve): Promise<Response> {
    const keyHash = hashKey(bearerKey(request));
    const routines = this.#database.withKey(keyHash);
    const remembered = quick && this.#remembered.get(keyHash);
    if (!remembered) return serve({ caller: await this.authenticate(request), database: routines });

    let checked = false;
    const call = async <Result>(...args: Parameters<Routines['call']>): Promise<Result> => {
      const result = await routines.call<Result>(...args);
      checked = true;
      return result;
    };
    try {
      return await serve({ caller: remembered, database: { call } });
    } finally {
      if (!checked) await this.authenticate(request);
    }
  }

  async authenticate(request: Request): Promise<Caller> {
    const key = bearerKey(request);
    const keyHash = hashKey(key);
    const known = this.#remembered.delete(keyHash);
    // Keys and tokens have no dots.
    const caller = await (this.#oidc && !known && key.includes('.')
      ? this.#signIn(this.#oidc, key, keyHash)
      : this.#database.call<Caller>('authenticate', { keyHash }));
    this.#remembered.set(keyHash, caller);
    const [oldest] = this.#remembered.keys();
    if (oldest && this.#remembered.size > REMEMBERED_CALLERS) this.#remembered.delete(oldest);
    return caller;
  }

  async #signIn(oidc: OidcOptions, jwt: string, keyHash: string): Promise<Caller> {
    this.#issuer ??= import('./issuer.ts').then(({ Issuer }) => new Issuer(oidc));
    return this.#database.call<Caller>('sign_in', { keyHash, ...(await (await this.#issuer).identify(jwt)) });
  }
}
