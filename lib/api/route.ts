import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type * as z from 'zod';
import { explainIssue } from '../config/issues.ts';
import type { Runtime } from '../runtime/runtime.ts';

/** A route of `/v1`, declared once: the router, its checks and the OpenAPI document all come from this. */
export interface Route<Input = unknown, Output = unknown> {
  method: 'GET' | 'POST' | 'DELETE';
  /** As Hono spells it, below `/v1`. */
  path: string;
  summary: string;
  /** One object of the path's parameters, the query and the JSON body. */
  input: z.ZodType<Input>;
  output: z.ZodType<Output>;
  handle(runtime: Runtime, input: Input): Promise<Output>;
}

export type ReplyOf<R> = R extends Route<infer _, infer Output> ? Output : never;

export function defineRoute<Input, Output>(route: Route<Input, Output>): Route<Input, Output> {
  return route;
}

/** A request that cannot be met. Its message is for the caller. */
export class Refusal extends Error {
  readonly status: ContentfulStatusCode;

  constructor(status: ContentfulStatusCode, message: string) {
    super(message);
    this.status = status;
  }
}

export function readInput<Input>(schema: z.ZodType<Input>, given: unknown): Input {
  const { data, error } = schema.safeParse(given, { error: explainIssue });
  if (!error) return data;
  throw new Refusal(
    400,
    error.issues.map(({ path, message }) => [path.join('.'), message].filter(Boolean).join(': ')).join('; '),
  );
}
