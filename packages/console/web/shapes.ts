// The parts of the API's replies that the console reads.
import type { Json, JsonObject } from '../../values/json.ts';

export interface Page<Item> {
  items: Item[];
  next: string | null;
}

export interface Caller {
  name: string;
  tenant: string;
}

export interface RunSummary {
  id: string;
  kind: string;
  workflow: string;
  version: number;
  status: string;
  error: string | null;
  compensation: string;
  parent: string | null;
  created_at: string;
  finished_at: string | null;
}

export interface Run extends RunSummary {
  input: Json;
  output: Json;
  steps: Step[];
}

export interface Step {
  id: string;
  kind: string;
  status: string;
  attempts: number;
  result: Json;
  error: string | null;
  started_at: string | null;
  finished_at: string | null;
}

export interface StepShape {
  id: string;
  needs: string[];
  is_undo: boolean;
}

export interface Approval {
  run: string;
  /** Null for a signal step. */
  call: string | null;
  tool: string | null;
  arguments: Json;
  root?: string;
  workflow?: string;
  step?: string;
  index?: number | null;
  since?: string;
}

export interface Listed {
  kind: string;
  name: string;
  version: number;
  owner?: string;
}

export interface Definition extends Listed {
  document: JsonObject | null;
  versions: { version: number; created_at: string }[];
  tools?: JsonObject[];
  firings?: JsonObject[];
}
