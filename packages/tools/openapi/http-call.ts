// What an OpenAPI operation compiles to: the `call` of its tool.
import type { Placement } from '../../outbound/outbound.ts';

export type Location = 'path' | 'query' | 'header' | 'cookie';

/** One of OpenAPI's styles, or `json` for a value that is sent as JSON text. */
export type Style = { style: string; explode: boolean };

export type HttpParameter = Style & { name: string; in: Location; argument: string };

/** A form's fields have a style each. Those of a multipart body may be files, with a media type. */
export type HttpBody = { type: string; fields?: Record<string, Style & { file?: string }> };

export type HttpCall = {
  method: string;
  path: string;
  /** Only when the operation has a server of its own. */
  base_url?: string;
  parameters: HttpParameter[];
  body?: HttpBody;
  accept?: string;
  /** Without it, the operation is sent no credential. */
  placement?: Placement;
};

export const MULTIPART_TYPE = /^multipart\/form-data/i;
export const PATH_PARAMETER = /\{([^{}]+)\}/g;
