import {
  Client,
  type DiscoverResult,
  ProtocolError,
  ProtocolErrorCode,
  type RequestOptions,
  SdkError,
  SdkErrorCode,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client';
import { failureOfStatus } from '../../outbound/status.ts';
import { Failure, messageOf } from '../../values/errors.ts';
import { approximate, type JsonObject } from '../../values/json.ts';
import { LIMITS } from '../../values/limits.ts';
import { type Endpoint, Wire } from './wire.ts';

/** What a handshake settled. It is plain data, so keeping it keeps nothing open. */
export interface Handshake {
  /** From 2026-07-28, where there are no sessions. */
  discover?: DiscoverResult;
  sessionId?: string;
  protocolVersion?: string;
}

/** An SDK client for one call or one import. Whatever goes wrong is a `Failure`. */
export class Connection {
  readonly #wire: Wire;
  readonly #transport: StreamableHTTPClientTransport;
  readonly #known: Handshake | undefined;
  readonly #options: RequestOptions;
  readonly #client = new Client(
    { name: 'percolate-serverless', version: '1' },
    { versionNegotiation: { mode: 'auto' } },
  );

  constructor(endpoint: Endpoint, known?: Handshake) {
    this.#known = known;
    this.#wire = new Wire(endpoint);
    // The endpoint's signal is the time limit. The SDK's own would end a call after a minute.
    this.#options = { timeout: LIMITS.callSeconds * 1000 };
    const { sessionId, protocolVersion } = known ?? {};
    this.#transport = new StreamableHTTPClientTransport(endpoint.url, {
      fetch: this.#wire.fetch,
      sessionId,
      protocolVersion,
    });
  }

  /** The server turned the last request away unread. 404 is the rule for a forgotten session, but many send 400. */
  get forgotten(): boolean {
    return [400, 404].includes(this.#wire.refusal?.status ?? 0);
  }

  /** Sends nothing when the handshake is known. */
  async open(): Promise<Handshake> {
    const discover = this.#known?.discover;
    try {
      await this.#client.connect(this.#transport, {
        ...this.#options,
        prior: discover && { kind: 'modern', discover },
      });
    } catch (error) {
      const { message, traits } = this.#failure(error);
      throw new Failure(message, { ...traits, uncertain: false });
    }
    // Any session id, even an empty one, tells the SDK that an older server has been greeted.
    const { sessionId = '', protocolVersion } = this.#transport;
    const discovered = this.#client.getDiscoverResult();
    return discovered ? { discover: discovered } : { sessionId, protocolVersion };
  }

  listTools(cursor: string | undefined): Promise<JsonObject> {
    return this.#resultOf(this.#client.request({ method: 'tools/list', params: { cursor } }, this.#options));
  }

  /** The SDK copies into headers those arguments that `inputSchema` marks with `x-mcp-header`. */
  callTool(name: string, args: JsonObject, inputSchema: JsonObject = {}): Promise<JsonObject> {
    this.#wire.toolArguments = args;
    const toolDefinition = { name, inputSchema: { ...inputSchema, type: 'object' as const } };
    const rounded = approximate(args) as JsonObject;
    return this.#resultOf(this.#client.callTool({ name, arguments: rounded }, { ...this.#options, toolDefinition }));
  }

  /** A courtesy: the server ends an idle session by itself. */
  async endSession(): Promise<void> {
    await this.#transport.terminateSession().catch(() => undefined);
  }

  async #resultOf(request: Promise<unknown>): Promise<JsonObject> {
    try {
      await request;
    } catch (error) {
      // The SDK refuses a whole result for one odd tool or part in it.
      const isOdd = error instanceof SdkError && error.code === SdkErrorCode.InvalidResult;
      if (!isOdd) throw this.#failure(error);
    }
    return this.#wire.result ?? {};
  }

  #failure(error: unknown): Failure {
    const ours = [error, (error as Error).cause].find((cause) => cause instanceof Failure);
    if (ours) return ours;
    const { refusal } = this.#wire;
    if (refusal) return failureOfStatus(refusal.status, refusal.headers, refusal.text);
    // An internal error is the protocol's 500.
    const refused = error instanceof ProtocolError;
    const retryable = refused && error.code === ProtocolErrorCode.InternalError;
    return new Failure(messageOf(error), { retryable, uncertain: retryable || !refused });
  }
}
