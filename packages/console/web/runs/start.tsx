import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { isJsonObject, type Json, readJson, writeJson } from '../../../values/json.ts';
import { call, path } from '../api.ts';
import { Choice, Editor } from '../fields.tsx';
import { useAction, useReply } from '../hooks.ts';
import { Fold, Problem, Value } from '../parts.tsx';
import type { Definition, Run } from '../shapes.ts';

const BLANKS: Record<string, Json> = { integer: 0, number: 0, boolean: false, array: [], object: {} };

export function StartRun({ workflows, suggested }: { workflows: string[]; suggested?: string }): VNode {
  const [chosen, setChosen] = useState(suggested);
  const name = workflows.find((each) => each === chosen) ?? workflows[0];
  if (!name)
    return (
      <p class="empty">
        No workflows. <code>p8 apply FILE</code> adds them.
      </p>
    );
  return (
    <section class="card padded stack" aria-label="Start a run">
      <div class="row">
        <Choice label="Workflow" value={name} options={workflows} onChoose={setChosen} />
      </div>
      <InputForm key={name} name={name} />
    </section>
  );
}

function InputForm({ name }: { name: string }): VNode {
  const schema = useReply<Definition>(path`definitions/workflow/${name}`).value?.document?.input;
  const [typed, setTyped] = useState<string>();
  const text = typed ?? writeJson(blankInput(schema), 2);
  const action = useAction();
  async function start(): Promise<void> {
    const run = await call<Run>(path`workflows/${name}/runs`, { body: { input: readJson(text, 'the input') } });
    location.hash = path`#/runs/${run.id}`;
  }
  return (
    <form class="stack" onSubmit={action.on(start)}>
      <Editor label="Input, as JSON" rows={5} value={text} onEdit={setTyped} />
      {schema && (
        <Fold summary="What it takes">
          <Value label="Schema" of={schema} />
        </Fold>
      )}
      <Problem error={action.error} />
      <div class="row">
        <button type="submit" class="primary">
          Start
        </button>
      </div>
    </form>
  );
}

/** The required keys, ready to be filled in. */
function blankInput(schema?: Json): Json {
  if (!isJsonObject(schema) || !Array.isArray(schema.required)) return {};
  const properties = isJsonObject(schema.properties) ? schema.properties : {};
  return Object.fromEntries(
    schema.required.map((key) => {
      const property = properties[`${key}`];
      return [key, isJsonObject(property) ? (property.default ?? BLANKS[`${property.type}`] ?? '') : ''];
    }),
  );
}
