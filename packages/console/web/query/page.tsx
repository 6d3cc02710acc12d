import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { columnsOf } from '../../../client/columns.ts';
import { type JsonObject, writeJson } from '../../../values/json.ts';
import { call, path } from '../api.ts';
import { Editor } from '../fields.tsx';
import { useReply } from '../hooks.ts';
import { Shown } from '../parts.tsx';
import type { Place } from '../place.ts';
import { Rows } from '../tables.tsx';
import { type Edge, Network } from './network.tsx';

interface Reply {
  mode: string;
  rows: JsonObject[];
  truncated: boolean;
  notes?: string[];
}

const EXAMPLES = [
  'SCHEMA',
  'LOOKUP "name"',
  'GRAPH "name" DEPTH 2',
  'PATH "a", "b"',
  'SEARCH "text" FROM Entity',
  'select * from p8.runs limit 10',
];

export function QueryPage({ query: { q = '' } }: Place): VNode {
  const [text, edit] = useState(q);
  const [runs, setRuns] = useState(0);
  useLayoutEffect(() => edit(q), [q]);
  function run(event: Event): void {
    event.preventDefault();
    if (text === q) setRuns(runs + 1);
    else location.hash = path`#/query?q=${text}`;
  }
  return (
    <>
      <h1>P8QL</h1>
      <form class="stack tight" onSubmit={run}>
        <Editor label="Query (Ctrl+Enter runs it)" rows={3} value={text} onEdit={edit} />
        <div class="row spread">
          <div class="row">
            {EXAMPLES.map((example) => (
              <button key={example} type="button" class="chip" onClick={() => edit(example)}>
                {example}
              </button>
            ))}
          </div>
          <button type="submit" class="primary">
            Run
          </button>
        </div>
      </form>
      {q && <Result key={runs} query={q} />}
    </>
  );
}

function Result({ query }: { query: string }): VNode {
  const reply = useReply<Reply>(query, {}, (_, sending) => call('query', { ...sending, body: { query } }));
  const table = useMemo(() => reply.value && <Answer {...reply.value} />, [reply.value]);
  return <Shown loaded={reply}>{() => table}</Shown>;
}

function Answer({ mode, rows, truncated, notes = [] }: Reply): VNode {
  const isGraph = mode === 'GRAPH' || mode === 'PATH';
  const edges = isGraph ? rows.flatMap((row) => row.edges as unknown as Edge[]) : [];
  const [start] = (rows[0]?.path ?? rows[0]?.nodes ?? []) as string[];
  return (
    <>
      <p class="quiet" role="status">
        {rows.length} {rows.length === 1 ? 'row' : 'rows'}
        {truncated && ', and more were left out'}
      </p>
      {notes.map((note) => (
        <p key={note} class="note">
          {note}
        </p>
      ))}
      {edges.length > 0 && (
        <Network edges={edges} start={start} linkTo={(name) => path`#/query?q=${`GRAPH ${writeJson(name)}`}`} />
      )}
      {rows.length > 0 && <Rows rows={mode === 'SQL' || mode === 'SCHEMA' ? rows : rows.map(flatten)} />}
    </>
  );
}

/** A route reads as one column. The drawing has the edges. */
function flatten({ edges: _, ...row }: JsonObject): JsonObject {
  for (const key of ['path', 'nodes']) if (Array.isArray(row[key])) row[key] = row[key].join(' → ');
  return columnsOf(row);
}
