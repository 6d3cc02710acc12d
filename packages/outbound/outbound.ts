/** Where a secret goes in a request. */
export type Placement = { header: string; prefix?: string; base64?: boolean } | { query: string };

/** A secret, by name. */
export interface Credential {
  /** A `credential_ref`: NAME for the deployment's, or `tenant:NAME`. */
  ref: string;
  /** By default the value travels as `Authorization: Bearer VALUE`. */
  placement?: Placement;
}

export interface OutboundRequest {
  url: URL;
  method: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** Sent to the origin of `url`, until a redirect leaves that origin. */
  credential?: Credential;
  /** Reading stops here, with a final `Failure` that names the limit. */
  maxBytes: number;
  signal: AbortSignal;
}

export type StreamRequest = Pick<OutboundRequest, 'url' | 'method' | 'headers' | 'body'> & { signal?: AbortSignal };

export interface OutboundReply {
  status: number;
  headers: Record<string, string>;
  /** With the credential taken out, should the server have echoed it. */
  text: string;
}

/** Every call that leaves the product, on behalf of one tenant. Private addresses are refused. */
export interface Outbound {
  readonly tenantId: string;
  /** Resolves with any status. Network errors become a retryable `Failure`. */
  send(request: OutboundRequest): Promise<OutboundReply>;
  /** For the SDKs of models. It dials through the same guard, and follows no redirect. */
  stream(request: StreamRequest): Promise<Response>;
  /** The secret for an SDK that sends it itself. A final `Failure` when it is not set, or not for this origin. */
  secret(ref: string, origin: string): Promise<string>;
}
