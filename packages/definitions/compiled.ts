// What documents compile to, as the database reads it. Keys are spelled as its columns are.
import type { Json, JsonObject } from '../values/json.ts';

/** One `{{…}}`. Only the database resolves it. */
export interface Reference {
  source:
    | 'input' // run.KEY
    | 'run' // run.$id and run.$scheduled_at, as the paths id and scheduled_at
    | 'result' // steps.ID.result
    | 'response' // steps.ID.response
    | 'idempotency_key' // steps.ID.idempotency_key
    | 'item' // item.KEY
    | 'index' // item.$index
    | 'last' // result.PATH, in a repeat's `while`
    | 'user'; // user.id, user.name and user.tenant, of the run's owner
  step_no?: number;
  path: string[];
  /** Stands in for a value that is missing or null. */
  default?: Json;
  /** True inside a longer string, where the value is written as escaped text rather than as JSON. */
  as_text: boolean;
  /** As the author wrote it, for the error when it has no value. */
  label: string;
}

/** Pieces of JSON text and references. Joined, they are one JSON value. */
export type Template = (string | Reference)[];

/** A checked SQL statement whose references are bound when it runs. */
export interface Statement {
  /** A pattern for Postgres's format(): `%1$s` stands for the first value, and `%%` for a percent sign. */
  text: string;
  /** Gives a JSON array, with a value for each place. */
  values: Template;
  /** For each place, the type that its surroundings ask for. Applying fills in the nulls that Postgres can infer. */
  types: (string | null)[];
  write: boolean;
  /** False when the compiler added RETURNING only because a cursor needs it. The result is then `[]`. */
  has_rows: boolean;
}

/** Literal text and values in turn: even positions are the author's text, odd ones are values still to be encoded. */
export type UrlParts = Json[];

export interface RestInput {
  url: UrlParts;
  headers?: JsonObject;
  query?: JsonObject;
  body?: Json;
}

/**
 * Each kind's fixed settings. The comment says what the step's `input` template gives. Each step of a
 * plan also has the `entities` that its SQL is held to.
 */
export interface Specs {
  /** No input. */
  sql: { statement: Statement };
  /** A `ModeQuery`, unless it is a `statement`. One that `embeds` is outbound: a runner embeds, and Postgres searches. */
  p8ql: { statement?: Statement; embeds?: true; entities?: string[] };
  /** An array of records, or one. */
  save: { entity: string };
  /** The message. */
  fail: Record<string, never>;
  /** A `RestInput`. */
  rest: { method: string; credential_ref?: string; credential_header?: string; origins?: string[] };
  /** The text. Built-in workflows have `records` or `topics` instead, and embed those that are pending. */
  embed: { model?: string; records?: true; topics?: true };
  /** `{input, session_group?}`. A turn that the API starts may also give `session`, `model` and `limit`.
   * With `summary`, which only a built-in workflow has, the step writes a session's summary instead. */
  agent: { agent: string; confinedTo?: Confinement } | { summary: true };
  /** The arguments. Only a plan's step has `bind` and `approval`, which are those of the agent that wrote it. */
  tool: { server: string; tool: string; bind?: JsonObject; approval?: { approvers?: string[] } };
  /** What the worker is given. */
  work: { queue: string };
  /** The array of items, unless `rows` is there. Its children are the step numbered `template_no`. */
  matrix: { rows?: Statement; template_no: number; max_fanout: number; concurrency: number; min_success: number };
  /** Seconds, or a duration such as `5m`. */
  timer: Record<string, never>;
  /** What an approver is shown. */
  signal: { approvers?: string[] };
  /** The child's input. `while` selects one row when the child should run again. */
  workflow: { workflow: string; repeat?: { while: Statement; max: number } };
  /** The run's output. The compiler adds this step, named `$end`, after every step that nothing else needs. */
  end: Record<string, never>;
}

/** What an agent passes on to one that it activates, and that one to its own delegates. */
export interface Confinement {
  /** Undefined is no restriction. */
  entities?: string[];
  /** The `bind` values for each server, resolved. */
  bindings: { server: string; values: JsonObject }[];
}

export type StepKind = keyof Specs;

/** A row of `p8_core.workflow_steps`. */
export interface CompiledStep<Kind extends StepKind = StepKind> {
  /** From 0, in the document's order, followed by the steps that the compiler adds. */
  step_no: number;
  /** The step's id. A matrix's template has its matrix's. */
  name: string;
  kind: Kind;
  /** `undo` steps and matrix `template`s have no needs or dependents: the engine starts them itself. */
  role: 'main' | 'undo' | 'template';
  needs: number[];
  dependents: number[];
  /** The dependents that need other steps too. */
  joins?: number[];
  /** For a template, its matrix. */
  matrix_no: number | null;
  undo_no: number | null;
  /** `when`, as a statement that selects one row when it is true, and none otherwise. */
  condition: Statement | null;
  input: Template | null;
  spec: Specs[Kind];
  output_schema: JsonObject | null;
  continue_on_failure: boolean;
  max_attempts: number;
  backoff_seconds: number;
  max_backoff_seconds: number;
  /** A call's time limit, a `work` step's lease, or how long a signal is awaited (null for no limit). */
  timeout_seconds: number | null;
  rate_key: string | null;
}

export type ModelApi = 'openai-chat' | 'openai-responses' | 'anthropic' | 'openai-embeddings';

export interface CompiledModel {
  name: string;
  api: ModelApi;
  model: string;
  base_url?: string;
  /** Filled in with the provider's usual key name when there is no `base_url`. */
  credential_ref?: string;
  default: boolean;
  dimensions?: number;
  distance?: 'cosine' | 'inner_product' | 'l2';
  /** Records are embedded with it even though it is not the default. */
  index?: boolean;
  max_tokens?: number;
  /** Fields of the request. A null takes one out. */
  options?: JsonObject;
  fallback?: string[];
  /** Added by `p8_core.find_model`: those models, and then theirs, each once. */
  fallbacks?: CompiledModel[];
}

export interface CompiledToolServer {
  name: string;
  base_url: string;
  credential_ref?: string;
  /** Whether `help` finds its tools for agents that do not list it. */
  discoverable: boolean;
  /** Which of an agent's calls wait for approval. `auto` is writes, unless the agent names that very tool. */
  approval: 'auto' | 'writes' | 'always' | 'never';
  /** The roles that may approve. Without it, the run's owner does. */
  approvers?: string[];
}

/** A row of `p8_core.tools`. */
export interface CompiledTool {
  server: string;
  /** `SERVER__OPERATION`, as the model sees it. */
  name: string;
  /** The operation's own name. */
  operation: string;
  description: string;
  /** JSON Schema of the arguments. */
  parameters: JsonObject;
  writes: boolean;
  /** How to make the call. Only the tools package reads it. */
  call: JsonObject;
}

export interface CompiledSkill {
  name: string;
  prompt: string;
}

export interface CompiledAgent {
  name: string;
  prompt: string;
  /** A model's name, `openai:MODEL` or `anthropic:MODEL`. Without it, the default chat model. */
  model?: string;
  /** JSON Schema of a record, when the agent has properties. */
  schema?: JsonObject;
  output: 'text' | 'structured';
  /** Without `tools`, all of the server's. Otherwise their full names. `bind` gives an object of fixed arguments. */
  tools: { server: string; tools?: string[]; bind?: Template }[];
  skills?: string[];
  delegates?: string[];
  /** Whether it may write and run a workflow. */
  plan?: boolean;
  /** False keeps it to its own tools. */
  discover?: boolean;
  /** The only entities that it may read. */
  entities?: string[];
  limit: number;
  context?: { window_messages?: number; summary_model?: string };
}
