/** The keys and positions that lead to a value in its document. */
export type Path = (string | number)[];

/** What the compiler needs to know of the other definitions, and where it sends the faults that it finds. */
export interface WorkflowContext {
  report(path: Path, message: string): void;
  /** Reports a dangling name itself, with the nearest valid one, and records the link. */
  has(kind: 'agent' | 'workflow' | 'model' | 'entity' | 'rate_limit', name: string, path: Path): boolean;
  /** The same for a tool, given by its full name or its bare operation. */
  tool(name: string, path: Path): { server: string; name: string } | undefined;
  /** Users' own tables that steps may use, as `schema.table`. */
  tables: string[];
}
