import * as z from 'zod';
import type { Adapters } from './adapters.ts';
import { configSchema, destinationSchema, providerSchema } from './schema.ts';
import { asShape, type Shape, shapeOf } from './tidy.ts';

/** The JSON Schema of `tocsin.yaml`, for editors. */
export function editorSchema(adapters: Adapters): Shape {
  const whole = z.toJSONSchema(configSchema, { io: 'input', target: 'draft-7' });
  const section = (key: string, common: z.ZodType, known: Map<string, { schema: z.ZodType }>): Shape => ({
    ...asShape(whole.properties?.[key]),
    additionalProperties: adapterShape(shapeOf(common), known),
  });
  const properties = {
    ...whole.properties,
    providers: section('providers', providerSchema, adapters.providers),
    destinations: section('destinations', destinationSchema, adapters.channels),
  };
  const baseOrWhole = { if: { required: ['extends'] }, else: { required: whole.required } };
  return { title: 'tocsin.yaml', ...loosen({ ...whole, properties }), type: 'object', ...baseOrWhole };
}

function adapterShape(common: Shape, adapters: Map<string, { schema: z.ZodType }>): Shape {
  const type = { ...asShape(common.properties?.type), examples: [...adapters.keys()] };
  const cases = [...adapters].map(([name, { schema }]) => {
    const { $schema: _, ...own } = shapeOf(schema);
    const otherType = { not: { properties: { type: { const: name } }, required: ['type'] } };
    return { if: otherType, else: loosen({ ...own, properties: { ...common.properties, ...own.properties } }) };
  });
  return { type: 'object', properties: { ...common.properties, type }, allOf: cases };
}

/** An editor sees one file at a time: any key may come from a base file, and `null` may remove any. */
function loosen({ required: _, ...shape }: Shape): Shape {
  const { type, properties, additionalProperties, items, anyOf } = shape;
  if (properties) {
    shape.properties = Object.fromEntries(
      Object.entries(properties).map(([key, part]) => [key, loosen(asShape(part))]),
    );
  }
  if (typeof additionalProperties === 'object') shape.additionalProperties = loosen(additionalProperties);
  if (anyOf) shape.anyOf = anyOf.map(loosen);
  if (shape.enum) shape.enum = [...shape.enum, null];
  if (items) shape.items = loosen(asShape(items));
  // One value may stand for a list of one.
  const single = type === 'array' ? (asShape(items).type ?? []) : [];
  return type ? ({ ...shape, type: [...new Set([type, single, 'null'].flat())] } as Shape) : shape;
}
