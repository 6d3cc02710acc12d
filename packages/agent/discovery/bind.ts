import { argumentSchemas, IN_BODY, namesIn } from '../../definitions/tool-arguments.ts';
import { Failure } from '../../values/errors.ts';
import { isJsonObject, type Json, type JsonObject, parseJson, writeJson } from '../../values/json.ts';

export interface Binding {
  /** The tool's schema without the bound arguments. */
  parameters: JsonObject;
  /** What the model wrote, with the bound values in place of any that it gave. */
  complete(args: JsonObject): JsonObject;
}

/** A key binds the argument of that name and the body's field of that name, and `body.NAME` the field alone. */
export function bindArguments(original: JsonObject, values: JsonObject | undefined): Binding {
  if (!values) return { parameters: original, complete: (args) => args };
  const parameters = parseJson(writeJson(original)) as JsonObject;
  const { own, body } = argumentSchemas(parameters);
  const bound = Object.entries(values);
  const plain = bound.filter(([key]) => !key.startsWith(IN_BODY));
  const inBody = bound.flatMap(
    ([key, value]): Bound => (key.startsWith(IN_BODY) ? [[key.slice(IN_BODY.length), value]] : []),
  );
  const takesList = body.some(({ type }) => type === 'array');
  const hasBoundField = [...plain, ...inBody].some(([name]) => namesIn(body).includes(name));
  // A body of no declared shape is data: the `name` in POST /tables/{name} is not that of each record.
  const alsoFields = namesIn(body).length > 0 ? plain : plain.filter(([name]) => !namesIn(own).includes(name));
  const fillArguments = hide(own, plain);
  const fillFields = hide(body, [...alsoFields, ...inBody]);

  function fillBody(given: Json): Json {
    if (Array.isArray(given)) return given.map(fillBody);
    if (isJsonObject(given)) return fillFields(given);
    if (hasBoundField) throw new Failure('body: must be an object');
    return given;
  }

  return {
    parameters,
    complete(args) {
      // To leave the body out is no way round a bound field.
      const given = args.body ?? (hasBoundField && !takesList ? {} : undefined);
      return fillArguments(given === undefined ? args : { ...args, body: fillBody(given) });
    },
  };
}

type Bound = [name: string, value: Json][];

/** Takes the bound names out of the schemas. The function that it gives puts their values into an object. */
function hide(schemas: JsonObject[], bound: Bound): (given: JsonObject) => JsonObject {
  const declared = namesIn(schemas);
  const isFree = (name: Json): boolean => bound.every(([other]) => other !== name);
  const withoutBound = (object: JsonObject): JsonObject =>
    Object.fromEntries(Object.entries(object).filter(([name]) => isFree(name)));
  for (const schema of schemas) {
    if (isJsonObject(schema.properties)) schema.properties = withoutBound(schema.properties);
    if (Array.isArray(schema.required)) schema.required = schema.required.filter(isFree);
  }
  // A service may read a name that it does not declare. One that ignores case takes the last spelling, which is ours.
  return (given) => ({
    ...withoutBound(given),
    ...Object.fromEntries(bound.filter(([name]) => declared.includes(name) || Object.hasOwn(given, name))),
  });
}
