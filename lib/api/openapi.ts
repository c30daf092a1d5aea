import * as z from 'zod';
import { LIMITS } from '../domain/limits.ts';
import { payloadSchema } from '../domain/payload.ts';
import type { Route } from './route.ts';

type Schema = z.core.JSONSchema.JSONSchema;

function schemaOf(type: z.ZodType, io: 'input' | 'output'): Schema {
  const { $schema: _, ...schema } = z.toJSONSchema(type, { io, unrepresentable: 'any', override: allowNewFields });
  return schema;
}

/** Later releases add fields, and a generated client must not refuse them. */
function allowNewFields({ jsonSchema }: { jsonSchema: Schema }): void {
  if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
}

const json = (schema: Schema): object => ({ 'application/json': { schema } });
const REFUSAL = { description: 'Refused', content: json(schemaOf(z.object({ error: z.string() }), 'output')) };

function operationOf({ method, path, summary, input, output }: Route): object {
  const { properties = {}, required = [] } = schemaOf(input, 'input');
  const isInPath = (name: string): boolean => path.split('/').includes(`:${name}`);
  const [parameters, fields] = [true, false].map((inUrl) =>
    Object.entries(properties).filter(([name]) => (isInPath(name) || method !== 'POST') === inUrl),
  );
  const body = {
    type: 'object',
    properties: Object.fromEntries(fields ?? []),
    required: required.filter((name) => !isInPath(name)),
  } as const;
  return {
    summary,
    parameters: parameters?.map(([name, schema]) => ({
      name,
      in: isInPath(name) ? 'path' : 'query',
      required: required.includes(name),
      schema,
    })),
    ...(method === 'POST' && { requestBody: { content: json(body) } }),
    responses: { 200: { description: 'Done', content: json(schemaOf(output, 'output')) }, default: REFUSAL },
  };
}

/** The OpenAPI 3.1 document of `/v1` and of the webhook, from the schemas that the routes themselves use. */
export function openApiDocument(routes: Route[], url: string): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    const path = `/v1${route.path.replace(/:(\w+)/g, '{$1}')}`;
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operationOf(route) };
  }
  const message = {
    summary: 'A transition or a reminder, signed as Standard Webhooks.',
    requestBody: { content: json(schemaOf(payloadSchema, 'output')) },
    responses: { '2XX': { description: 'Delivered' } },
  };
  return {
    openapi: '3.1.0',
    info: {
      title: 'Tocsin',
      version: '1',
      description: `A page holds at most ${LIMITS.pageSize} entries. The read token allows only GET.`,
    },
    servers: [{ url }],
    security: [{ bearer: [] }],
    components: { securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } } },
    paths,
    webhooks: { message: { post: message } },
  };
}
