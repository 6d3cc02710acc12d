import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { definitionsJsonSchema } from '../definitions/json-schemas.ts';
import { writeJson } from '../values/json.ts';

/** As a file, it helps an editor while no server runs. */
export function writeEditorSchema(folder: string): void {
  writeFileSync(join(folder, 'definitions.schema.json'), writeJson(definitionsJsonSchema(), 2));
}
